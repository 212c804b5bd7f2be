/* An MPI library that treats memory as one for InfiniBand does, in front of a real library that it is linked with.

   Each buffer is registered, which pins its physical pages, and the registration is cached under the
   buffer's address. A transfer then uses the pinned pages, whatever is at that address by now. The
   cache drops an entry only when the program calls the C library's munmap, which it learns of by
   patching the executable's table of imports.

   A pipe stands in for the network card: vmsplice puts the pages themselves in it, and tee reads them again. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (perror("regcache: " #condition), abort()))

/* A registration covers at most one aligned window. A user's pipes may hold 64 MiB in all. */
enum { WINDOW = 256 << 10, ENTRIES = 64, TRANSFERS = 8192 };

typedef uintptr_t handle; /* which is wide enough for each ABI */
int PMPI_Isend(void *, int, handle, int, int, handle, handle *);
int PMPI_Irecv(void *, int, handle, int, int, handle, handle *);
int PMPI_Test(handle *, int *, void *);
int PMPI_Allgather(void *, int, handle, void *, int, handle, handle);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry { char *start, *end; int pipe; } cache[ENTRIES];
static int scratch[2];
static size_t registrations, hits, stale, dropped;

static void open_pipe(int ends[2]) { REQUIRE(pipe2(ends, O_CLOEXEC) == 0 && fcntl(ends[1], F_SETPIPE_SZ, WINDOW) >= WINDOW); }

static void drop(struct entry *e) {
	if (e->start) close(e->pipe);
	*e = (struct entry){0};
}

/* Returns a registration of some bytes within one window. */
static struct entry *registration(char *data, size_t size) {
	for (struct entry *e = cache; e < cache + ENTRIES; e++)
		if (e->start <= data && data + size <= e->end) return hits++, e;
	struct entry *e = &cache[registrations++ % ENTRIES];
	uintptr_t page = getpagesize();
	int ends[2];
	drop(e);
	open_pipe(ends);
	*e = (struct entry){(char *)((uintptr_t)data & -page), (char *)((uintptr_t)(data + size + page - 1) & -page), ends[0]};
	/* A page that has never been written would be the shared page of zeros. */
	for (volatile char *at = data; at < data + size; at = (char *)((uintptr_t)at | (page - 1)) + 1) *at = *at;
	REQUIRE(vmsplice(ends[1], &(struct iovec){e->start, e->end - e->start}, 1, SPLICE_F_NONBLOCK) == e->end - e->start);
	close(ends[1]);
	return e;
}

/* Returns what the pinned pages hold for the bytes at data. */
static char *pinned(struct entry *e, char *data) {
	static char pages[WINDOW];
	ssize_t size = e->end - e->start;
	REQUIRE(tee(e->pipe, scratch[1], size, 0) == size && read(scratch[0], pages, size) == size);
	return pages + (data - e->start);
}

/* Moves bytes between the wire and the pages that are registered for data, as the card would. */
static void dma(char *data, char *wire, size_t left, int sends) {
	static char before[WINDOW];
	pthread_mutex_lock(&lock);
	for (size_t size; left > 0; data += size, wire += size, left -= size) {
		size = WINDOW - (uintptr_t)data % WINDOW;
		if (size > left) size = left;
		struct entry *e = registration(data, size);
		if (sends) {
			stale += memcmp(memcpy(wire, pinned(e, data), size), data, size) != 0;
			continue;
		}
		/* A pipe's pages cannot be written, so write at the address, and undo that if it missed them. */
		memcpy(before, data, size);
		memcpy(data, wire, size);
		if (memcmp(pinned(e, data), wire, size) != 0) memcpy(data, before, size), stale++;
	}
	pthread_mutex_unlock(&lock);
}

static int hooked_munmap(char *start, size_t size) {
	pthread_mutex_lock(&lock);
	for (struct entry *e = cache; e < cache + ENTRIES; e++)
		if (e->start < start + size && start < e->end) drop(e), dropped++;
	pthread_mutex_unlock(&lock);
	return munmap(start, size);
}

/* The executable is the first object, and the loader has made its dynamic section's addresses absolute. */
static int hook_executable(struct dl_phdr_info *object, size_t size, void *unused) {
	uintptr_t tags[DT_NUM] = {0};
	for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
		for (ElfW(Dyn) *d = (void *)(object->dlpi_addr + segment->p_vaddr); segment->p_type == PT_DYNAMIC && d->d_tag != DT_NULL; d++)
			if (d->d_tag < DT_NUM) tags[d->d_tag] = d->d_un.d_val;
	for (ElfW(Rela) *r = (void *)tags[DT_JMPREL]; (uintptr_t)r < tags[DT_JMPREL] + tags[DT_PLTRELSZ]; r++) {
		ElfW(Sym) *symbol = (ElfW(Sym) *)tags[DT_SYMTAB] + ELF64_R_SYM(r->r_info);
		if (strcmp((char *)tags[DT_STRTAB] + symbol->st_name, "munmap") != 0) continue;
		uintptr_t slot = object->dlpi_addr + r->r_offset;
		REQUIRE(mprotect((void *)(slot & -getpagesize()), getpagesize(), PROT_READ | PROT_WRITE) == 0);
		*(void **)slot = hooked_munmap;
	}
	return 1;
}

__attribute__((constructor)) static void start(void) {
	open_pipe(scratch);
	dl_iterate_phdr(hook_executable, NULL);
}

/* A request is an index into this table. The real library gets the wire, which starts as a copy of the data. */
static struct transfer { char *data, *wire; int size, sends; handle request; } transfers[TRANSFERS];

static struct transfer *begin(char *data, int size, int sends, int *request) {
	for (*request = 0; transfers[*request].data; ++*request) REQUIRE(*request + 1 < TRANSFERS);
	transfers[*request] = (struct transfer){data, memcpy(malloc(size), data, size), size, sends};
	return &transfers[*request];
}

int MPI_Isend(char *data, int size, handle bytes, int to, int tag, handle comm, int *request) {
	struct transfer *t = begin(data, size, 1, request);
	dma(data, t->wire, size, 1);
	return PMPI_Isend(t->wire, size, bytes, to, tag, comm, &t->request);
}

int MPI_Irecv(char *data, int size, handle bytes, int from, int tag, handle comm, int *request) {
	struct transfer *t = begin(data, size, 0, request);
	return PMPI_Irecv(t->wire, size, bytes, from, tag, comm, &t->request);
}

int MPI_Test(int *request, int *ended, void *status) {
	struct transfer *t = &transfers[*request];
	int result = PMPI_Test(&t->request, ended, status);
	if (*ended) {
		if (!t->sends) dma(t->data, t->wire, t->size, 0);
		free(t->wire);
		t->data = NULL;
	}
	return result;
}

/* This only registers what it sends, which shows up any later change of those pages. */
int MPI_Allgather(char *data, int size, handle bytes, char *all, int each, handle all_bytes, handle comm) {
	char wire[size];
	dma(data, wire, size, 1);
	return PMPI_Allgather(wire, size, bytes, all, each, all_bytes, comm);
}

/* What tests ask for. */

size_t regcache_Hits(void) { return hits; }
size_t regcache_Stale(void) { return stale; }
size_t regcache_Dropped(void) { return dropped; }

/* Returns the bytes of the transfers that have not ended. */
size_t regcache_Open(void) {
	size_t size = 0;
	for (struct transfer *t = transfers; t < transfers + TRANSFERS; t++) size += t->data ? t->size : 0;
	return size;
}

/* Does what the card still may after the program has given up. It overwrites the buffers of the
   open receives, and reads those of the open sends. That faults if one has been unmapped. */
void regcache_FinishLate(void) {
	for (struct transfer *t = transfers; t < transfers + TRANSFERS; t++) {
		if (t->data && t->sends) stale += memcmp(t->data, t->wire, t->size) != 0;
		if (t->data && !t->sends) memset(t->data, 0xff, t->size);
	}
}
