// Kernels' sources compiled for the host, and kept on disk beside the double.
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "state.h"

static string host_source(const Attachment &attachment) {
  string source = attachment.source;
  static const std::pair<const char *, const char *> assembly[] = {
      {R"(asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x));)", "y = double_from_half(x);"},
      {R"(asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x));)", "y = double_to_half(x);"},
  };
  for (auto [ptx, host] : assembly)
    for (size_t at; (at = source.find(ptx)) != string::npos;) source.replace(at, strlen(ptx), host);
  for (auto &entry : attachment.entries) source += "\nDOUBLE_ENTRY(" + entry.name + ")";
  return source + "\n";
}

static string host_flags(const Attachment &attachment) {
  // The sanitizers call execute.cc. Their own runtime would install signal handlers.
  string flags =
      "-std=c++17 -O1 -w -pipe -shared -fPIC -nostdlib -Wl,-Bsymbolic -fno-plt -fno-semantic-interposition -fno-gnu-unique "
      "-fno-exceptions -fno-asynchronous-unwind-tables -fno-stack-protector -fno-strict-aliasing -fno-math-errno "
      "-fsanitize=kernel-address,alignment,bounds,integer-divide-by-zero -fno-sanitize-recover=alignment,bounds,integer-divide-by-zero "
      "--param=asan-instrumentation-with-call-threshold=0 --param=asan-stack=0 --param=asan-globals=0";
  flags += attachment.fmad ? " -ffp-contract=fast -fexpensive-optimizations" : " -ffp-contract=off";
#ifdef __x86_64__
  if (__builtin_cpu_supports("fma")) flags += " -mfma";
#endif
  return flags;
}

// run_compiler does not rely on the environment, which tests change.
static bool run_compiler(const std::vector<string> &words, const string &folder, const string &log) {
  std::vector<char *> arguments;
  for (auto &word : words) arguments.push_back((char *)word.c_str());
  arguments.push_back(nullptr);
  string path = "PATH=" + words[0].substr(0, words[0].rfind('/')) + ":/usr/bin:/bin", temporary = "TMPDIR=" + folder;
  char *environment[] = {path.data(), temporary.data(), nullptr};

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  pid_t child;
  int status = posix_spawn(&child, arguments[0], &files, nullptr, arguments.data(), environment);
  posix_spawn_file_actions_destroy(&files);
  if (status) return false;
  while (waitpid(child, &status, 0) < 0)
    if (errno != EINTR) return false;
  return status == 0;
}

// compiled_file returns the path of a source's shared library, which it makes if need be.
static string compiled_file(const string &source, const string &flags, const string &key) {
  Dl_info self;
  dladdr((void *)compiled_file, &self);
  string library = self.dli_fname, folder = library.substr(0, library.rfind('/'));
  string path = folder + "/kernels/" + key + ".so", draft = path + "." + to_string(gettid());
  if (access(path.c_str(), R_OK) == 0) return path;

  std::ofstream(draft + ".cc") << source;
  std::vector<string> words = {DOUBLE_COMPILER, "-include", folder + "/prelude.h", "-o", draft, draft + ".cc", "-Wl,--no-as-needed", library, "-lgcc"};
  std::istringstream each(flags);
  for (string flag; each >> flag;) words.push_back(flag);
  bool built = run_compiler(words, folder + "/kernels", draft + ".log") && rename(draft.c_str(), path.c_str()) == 0;
  std::ostringstream log;
  log << std::ifstream(draft + ".log").rdbuf();
  unlink((draft + ".log").c_str());
  REQUIRE(built, CUDA_ERROR_UNKNOWN, "the double cannot compile " + draft + ".cc for the host:\n" + log.str());
  unlink((draft + ".cc").c_str());
  return path;
}

Build *build_for_host(const Attachment &attachment) {
  static auto &builds = *new std::map<string, Build>;
  string source = host_source(attachment), flags = host_flags(attachment), key = digest(flags + source);
  if (builds.contains(key)) return &builds[key];
  void *library;
  {
    Unlocked unlocked;
    library = dlopen(compiled_file(source, flags, key).c_str(), RTLD_NOW | RTLD_LOCAL);
    REQUIRE(library, CUDA_ERROR_UNKNOWN, dlerror());
  }
  auto [at, fresh] = builds.try_emplace(key);
  if (fresh) {
    at->second.library = library;
    at->second.module = (const HostModule *)dlsym(library, "double_module");
  }
  return &at->second;
}
