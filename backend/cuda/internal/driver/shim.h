// The CUDA driver's entry points, looked up by name so that building needs no toolkit.
// Handles and device addresses are integers here, because Go must not take them for pointers.

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uintptr_t handle;
typedef uint64_t address;

#define ENTRY_POINTS(X)                                                                              \
  X(cuInit, (unsigned flags), (flags))                                                               \
  X(cuDriverGetVersion, (int* version), (version))                                                   \
  X(cuGetErrorName, (int code, const char** text), (code, text))                                     \
  X(cuGetErrorString, (int code, const char** text), (code, text))                                   \
  X(cuDeviceGetCount, (int* count), (count))                                                         \
  X(cuDeviceGet, (int* device, int ordinal), (device, ordinal))                                      \
  X(cuDeviceGetName, (char* name, int size, int device), (name, size, device))                       \
  X(cuDeviceGetAttribute, (int* value, int attribute, int device), (value, attribute, device))       \
  X(cuDeviceTotalMem_v2, (size_t* bytes, int device), (bytes, device))                               \
  X(cuDevicePrimaryCtxRetain, (handle* context, int device), (context, device))                      \
  X(cuDevicePrimaryCtxRelease_v2, (int device), (device))                                            \
  X(cuCtxPushCurrent_v2, (handle context), (context))                                                \
  X(cuCtxPopCurrent_v2, (handle* context), (context))                                                \
  X(cuMemAlloc_v2, (address* p, size_t bytes), (p, bytes))                                           \
  X(cuMemFree_v2, (address p), (p))                                                                  \
  X(cuMemGetInfo_v2, (size_t* unused, size_t* total), (unused, total))                               \
  X(cuMemHostRegister_v2, (void* p, size_t bytes, unsigned flags), (p, bytes, flags))                \
  X(cuMemHostUnregister, (void* p), (p))                                                             \
  X(cuMemHostAlloc, (void** p, size_t bytes, unsigned flags), (p, bytes, flags))                     \
  X(cuMemFreeHost, (void* p), (p))                                                                   \
  X(cuPointerGetAttributes, (unsigned count, int* attributes, void** values, address p),             \
    (count, attributes, values, p))                                                                  \
  X(cuStreamCreate, (handle* s, unsigned flags), (s, flags))                                         \
  X(cuStreamDestroy_v2, (handle s), (s))                                                             \
  X(cuStreamGetCtx, (handle s, handle* context), (s, context))                                       \
  X(cuStreamSynchronize, (handle s), (s))                                                            \
  X(cuStreamBeginCapture_v2, (handle s, int mode), (s, mode))                                        \
  X(cuStreamIsCapturing, (handle s, int* status), (s, status))                                       \
  X(cuStreamEndCapture, (handle s, handle* graph), (s, graph))                                       \
  X(cuGraphInstantiateWithFlags, (handle* executable, handle graph, uint64_t flags),                 \
    (executable, graph, flags))                                                                      \
  X(cuGraphDestroy, (handle graph), (graph))                                                         \
  X(cuGraphLaunch, (handle executable, handle s), (executable, s))                                   \
  X(cuGraphExecDestroy, (handle executable), (executable))                                           \
  X(cuMemcpyHtoDAsync_v2, (address to, const void* from, size_t bytes, handle s),                    \
    (to, from, bytes, s))                                                                            \
  X(cuMemcpyDtoHAsync_v2, (void* to, address from, size_t bytes, handle s), (to, from, bytes, s))    \
  X(cuMemcpyDtoDAsync_v2, (address to, address from, size_t bytes, handle s), (to, from, bytes, s))  \
  X(cuMemsetD8Async, (address to, unsigned char x, size_t bytes, handle s), (to, x, bytes, s))       \
  X(cuModuleLoadData, (handle* module, const void* image), (module, image))                          \
  X(cuModuleUnload, (handle module), (module))                                                       \
  X(cuModuleGetFunction, (handle* f, handle module, const char* name), (f, module, name))            \
  X(cuFuncSetAttribute, (handle f, int attribute, int value), (f, attribute, value))                 \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int* n, handle f, int threads, size_t shared),     \
    (n, f, threads, shared))                                                                         \
  X(cuLaunchKernel,                                                                                  \
    (handle f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,         \
     unsigned shared, handle s, void** args, void** extra),                                          \
    (f, gx, gy, gz, bx, by, bz, shared, s, args, extra))                                             \
  X(cuLaunchCooperativeKernel,                                                                       \
    (handle f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,         \
     unsigned shared, handle s, void** args),                                                        \
    (f, gx, gy, gz, bx, by, bz, shared, s, args))                                                    \
  X(cuEventCreate, (handle* event, unsigned flags), (event, flags))                                  \
  X(cuEventDestroy_v2, (handle event), (event))                                                      \
  X(cuEventRecord, (handle event, handle s), (event, s))                                             \
  X(cuEventSynchronize, (handle event), (event))                                                     \
  X(cuEventElapsedTime, (float* ms, handle start, handle end), (ms, start, end))

#define DECLARE(name, parameters, arguments) \
  static int(*name##_entry) parameters;      \
  static inline int name parameters { return name##_entry arguments; }
ENTRY_POINTS(DECLARE)

// openDriver fills the table, or returns the loader's message. It sets *found if the library loads.
static const char* openDriver(int* found) {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library) return dlerror();
  *found = 1;
#define LOOK_UP(name, parameters, arguments) \
  if (!(name##_entry = dlsym(library, #name))) return dlerror();
  ENTRY_POINTS(LOOK_UP)
  return NULL;
}

// launch builds the array of pointers to the arguments, which must not live in Go's memory.
static int launch(handle s, handle f, unsigned blocks, unsigned threads, unsigned shared, bool cooperative, uint64_t* values, int count) {
  void* args[count];
  for (int i = 0; i < count; i++) args[i] = &values[i];
  if (cooperative) return cuLaunchCooperativeKernel(f, blocks, 1, 1, threads, 1, 1, shared, s, args);
  return cuLaunchKernel(f, blocks, 1, 1, threads, 1, 1, shared, s, args, NULL);
}

// locate sets *device to the ordinal of the device whose memory has an address, or to -1.
static int locate(address p, int* device) {
  enum { memoryType = 2, deviceOrdinal = 9, deviceMemory = 2 };
  unsigned type = 0;
  int attributes[] = {memoryType, deviceOrdinal};
  void* values[] = {&type, device};
  const int code = cuPointerGetAttributes(2, attributes, values, p);
  if (type != deviceMemory) *device = -1;
  return code;
}
