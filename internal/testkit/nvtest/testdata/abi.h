// What passes between the double and a kernel that was compiled for the host.
#pragma once

struct Dim {
  unsigned x, y, z;
};

struct HostModule {
  Dim *thread, *block, *block_size, *grid_size;
  char *begin, *end;  // of the loaded file, which has its constants
  char *shared_begin, *shared_end;
};

struct HostKernel {
  void (*run)(const unsigned long long *arguments);
  const bool *is_pointer;  // for each parameter
};

extern "C" {
void double_barrier(int line);
void double_access(const void *address, __SIZE_TYPE__ size);
float double_from_half(unsigned short bits);
unsigned short double_to_half(float x);
}
