// A stand-in for NVIDIA's driver, with one GPU whose kernels do nothing. Variables set it up:
//
//   NAME=CODE     the function NAME fails with CODE
//   SPARED=N      but not at the first N calls that would
//   WIPE=1        a download leaves zeros, so that the info that no kernel writes is 0 in the next chunk too
//   VERSION, MAJOR, FREE     the driver's version, the compute capability, and bytes of memory

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static long setting(const char* name, long otherwise) {
  const char* text = getenv(name);
  return text ? atol(text) : otherwise;
}

static int outcome(const char* function) {
  static _Atomic long calls;
  return getenv(function) && calls++ >= setting("SPARED", 0) ? setting(function, 0) : 0;
}

#define CALL(name, parameters, effect) \
  int name parameters {                \
    const int code = outcome(#name);   \
    if (code == 0) effect;             \
    return code;                       \
  }
#define IDLE(name) CALL(name, (void), (void)0)
#define MAKE(name) CALL(name, (uintptr_t* handle), *handle = 1)

static size_t used;
static size_t unused(void) { return setting("FREE", 1 << 30) - used; }

int cuMemAlloc_v2(size_t** p, size_t bytes) {
  if (bytes > unused()) return 2;
  size_t* block = calloc(1, sizeof *block + bytes);
  used += *block = bytes;
  *p = block + 1;
  return 0;
}

CALL(cuMemFree_v2, (size_t* p), (used -= p[-1], free(p - 1)))
CALL(cuMemHostAlloc, (void** p, size_t bytes), *p = malloc(bytes))
CALL(cuMemFreeHost, (void* p), free(p))
CALL(cuMemGetInfo_v2, (size_t* left, size_t* total), *left = *total = unused())
CALL(cuMemcpyHtoDAsync_v2, (void* to, void* from, size_t bytes), memcpy(to, from, bytes))
CALL(cuMemcpyDtoHAsync_v2, (void* to, void* from, size_t bytes), (memcpy(to, from, bytes), memset(from, 0, bytes * setting("WIPE", 0))))
CALL(cuMemcpyDtoDAsync_v2, (void* to, void* from, size_t bytes), memcpy(to, from, bytes))
CALL(cuMemsetD8Async, (void* to, unsigned char x, size_t bytes), memset(to, x, bytes))
CALL(cuDriverGetVersion, (int* version), *version = setting("VERSION", 12090))
CALL(cuGetErrorName, (int which, const char** text), *text = "NAME")
CALL(cuGetErrorString, (int which, const char** text), *text = "the driver's text")
CALL(cuDeviceGetCount, (int* count), *count = 1)
CALL(cuDeviceGet, (int* device), *device = 0)
CALL(cuDeviceGetName, (char* name), strcpy(name, "Stand-in"))
CALL(cuDeviceGetAttribute, (int* value, int which), *value = which == 75 ? setting("MAJOR", 9) : which == 16)
CALL(cuDeviceTotalMem_v2, (size_t* bytes), *bytes = 1 << 30)
CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int* blocks), *blocks = 1)
MAKE(cuDevicePrimaryCtxRetain) MAKE(cuModuleLoadData) MAKE(cuModuleGetFunction) MAKE(cuEventCreate) MAKE(cuStreamCreate)
IDLE(cuInit) IDLE(cuDevicePrimaryCtxRelease_v2) IDLE(cuCtxPushCurrent_v2) IDLE(cuCtxPopCurrent_v2)
IDLE(cuStreamDestroy_v2) IDLE(cuStreamSynchronize) IDLE(cuStreamGetCtx) IDLE(cuPointerGetAttributes)
IDLE(cuStreamBeginCapture_v2) IDLE(cuStreamEndCapture) IDLE(cuGraphInstantiateWithFlags) IDLE(cuGraphDestroy)
IDLE(cuGraphLaunch) IDLE(cuGraphExecDestroy) IDLE(cuStreamIsCapturing)
IDLE(cuMemHostRegister_v2) IDLE(cuMemHostUnregister) IDLE(cuModuleUnload) IDLE(cuFuncSetAttribute)
IDLE(cuLaunchKernel) IDLE(cuLaunchCooperativeKernel)
IDLE(cuEventDestroy_v2) IDLE(cuEventRecord) IDLE(cuEventSynchronize) IDLE(cuEventElapsedTime)
