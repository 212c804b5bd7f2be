// NVRTC: the real one, with the source attached to what it makes.
#include <dlfcn.h>
#include <nvrtc.h>

#include "state.h"

static void *real_nvrtc(const char *name) {
  static void *library = dlopen(DOUBLE_NVRTC, RTLD_NOW | RTLD_LOCAL);
  void *function = library ? dlsym(library, name) : nullptr;
  if (!function) fprintf(stderr, "nvtest: cannot load %s from %s\n", name, DOUBLE_NVRTC), abort();
  return function;
}

#define REAL(name) ((decltype(&name))real_nvrtc(#name))

static void pass(nvrtcResult result) {
  // A source or an option that is refused is an answer, not a misuse.
  if (result == NVRTC_ERROR_COMPILATION || result == NVRTC_ERROR_INVALID_OPTION) throw Failure{result};
  REQUIRE(result == NVRTC_SUCCESS, result, REAL(nvrtcGetErrorString)(result));
}

struct Program {
  Attachment attachment;
  string cubin, ptx;
};

static auto &programs = *new std::map<nvrtcProgram, Program>;

static Program &program_of(nvrtcProgram handle) {
  REQUIRE(programs.contains(handle), NVRTC_ERROR_INVALID_PROGRAM, "the handle is not of a live program");
  return programs[handle];
}

const char *nvrtcGetErrorString(nvrtcResult result) { return REAL(nvrtcGetErrorString)(result); }
nvrtcResult nvrtcVersion(int *major, int *minor) { API(nvrtcResult, { pass(REAL(nvrtcVersion)(major, minor)); }); }
nvrtcResult nvrtcGetNumSupportedArchs(int *count) { API(nvrtcResult, { pass(REAL(nvrtcGetNumSupportedArchs)(count)); }); }
nvrtcResult nvrtcGetSupportedArchs(int *archs) { API(nvrtcResult, { pass(REAL(nvrtcGetSupportedArchs)(archs)); }); }

nvrtcResult nvrtcCreateProgram(nvrtcProgram *handle, const char *source, const char *name, int count, const char *const *headers, const char *const *names) {
  API(nvrtcResult, {
    REQUIRE(count == 0, NVRTC_ERROR_INVALID_INPUT, "the double takes no headers");
    pass(REAL(nvrtcCreateProgram)(handle, source, name, count, headers, names));
    programs[*handle].attachment.source = source;
  });
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *handle) {
  API(nvrtcResult, {
    program_of(out(handle, NVRTC_ERROR_INVALID_PROGRAM));
    programs.erase(*handle);
    pass(REAL(nvrtcDestroyProgram)(handle));
  });
}

static string fetch(nvrtcProgram handle, decltype(&nvrtcGetPTXSize) get_size, decltype(&nvrtcGetPTX) get) {
  size_t size;
  pass(get_size(handle, &size));
  string bytes(size, 0);
  if (size) pass(get(handle, bytes.data()));
  return bytes;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram handle, int count, const char *const *options) {
  API(nvrtcResult, {
    Program &program = program_of(handle);
    Unlocked unlocked;
    pass(REAL(nvrtcCompileProgram)(handle, count, options));
    for (string option : std::vector(options, options + count))
      if (option.starts_with("--fmad") || option.starts_with("-fmad")) program.attachment.fmad = !option.ends_with("false");
    string ptx = fetch(handle, REAL(nvrtcGetPTXSize), REAL(nvrtcGetPTX)).c_str();
    string cubin = fetch(handle, REAL(nvrtcGetCUBINSize), REAL(nvrtcGetCUBIN));
    program.attachment.entries = entries_of(ptx);
    program.ptx = attach(ptx, program.attachment);
    program.cubin = cubin.empty() ? "" : attach(cubin, program.attachment);  // A virtual architecture has none.
  });
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram handle, size_t *size) {
  API(nvrtcResult, { program_of(handle), pass(REAL(nvrtcGetProgramLogSize)(handle, size)); });
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram handle, char *log) {
  API(nvrtcResult, { program_of(handle), pass(REAL(nvrtcGetProgramLog)(handle, log)); });
}

static Program &compiled(nvrtcProgram handle, const void *result) {
  Program &program = program_of(handle);
  REQUIRE(!program.ptx.empty(), NVRTC_ERROR_INVALID_PROGRAM, "the program has not been compiled");
  REQUIRE(result, NVRTC_ERROR_INVALID_INPUT, "a pointer for a result is null");
  return program;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram handle, size_t *size) { API(nvrtcResult, { *size = compiled(handle, size).cubin.size(); }); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram handle, size_t *size) { API(nvrtcResult, { *size = compiled(handle, size).ptx.size(); }); }
nvrtcResult nvrtcGetCUBIN(nvrtcProgram handle, char *to) { API(nvrtcResult, { compiled(handle, to).cubin.copy(to, string::npos); }); }
nvrtcResult nvrtcGetPTX(nvrtcProgram handle, char *to) { API(nvrtcResult, { compiled(handle, to).ptx.copy(to, string::npos); }); }
