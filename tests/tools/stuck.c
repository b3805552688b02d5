/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Waits in functions with known names, for the tests of user stacks. It does what each line of its
 * input says, and then repeats the line:
 *
 *   lock          waits for a lock, which a thread holds while it sleeps
 *   slow          does that too, and then tells the installed library how long it took
 *   plugin PATH   loads a library, sleeps in it, and unloads it at the next such line
 *   jit           sleeps below code that is in no file, and lists that in /tmp/perf-PID.map
 *
 * With PLUGIN, it is such a library, and that is the name of the function that sleeps.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))

static inline __attribute__((always_inline)) void doze(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = 600000000 }, NULL);
}

#ifdef PLUGIN

static OWN_FRAME void PLUGIN(void)
{
	doze();
}

static void enter(void)
{
	PLUGIN();
}

void (*const entry)(void) = enter;

#else

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_locked;

/* In C++, this is journal::flush(). */
static void flush_journal(void) __asm__("_ZN7journal5flushEv");

static OWN_FRAME void flush_journal(void)
{
	doze();
}

static inline __attribute__((always_inline)) void write_entry(void)
{
	flush_journal(); /* the logger's line */
}

static OWN_FRAME void *run_logger(void *unused)
{
	pthread_mutex_lock(&lock);
	sem_post(&is_locked);
	write_entry();
	pthread_mutex_unlock(&lock);
	return unused;
}

static OWN_FRAME void take_lock(void)
{
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
}

static OWN_FRAME void handle_request(void)
{
	pthread_t logger;

	sem_init(&is_locked, 0, 0);
	pthread_create(&logger, NULL, run_logger, NULL);
	sem_wait(&is_locked);
	take_lock(); /* the request's line */
	pthread_join(logger, NULL);
}

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static OWN_FRAME void serve_and_complain(void)
{
	int (*trigger)(const char *, uint64_t) =
		dlsym(dlopen("libflyrec.so.1", RTLD_NOW), "flyrec_trigger");
	uint64_t began = now();

	handle_request();
	if (!trigger || trigger("slow GET /cart", now() - began) < 0)
		perror("flyrec_trigger");
}

static OWN_FRAME void run_plugin(const char *path)
{
	static void *library;
	void (*const *entry)(void);

	if (library)
		dlclose(library);
	library = dlopen(path, RTLD_NOW);
	entry = library ? dlsym(library, "entry") : NULL;
	if (entry)
		(*entry)();
}

static OWN_FRAME void call_back(void)
{
	flush_journal();
}

static OWN_FRAME void run_jit(void)
{
	/* For x86-64: push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
	static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
	void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void (*compiled)(void (*)(void)) = page;
	char path[64];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "we");
	if (!map)
		return;

	fprintf(map, "%lx %zx JS:compiled handler\n", (unsigned long)page, sizeof(code));
	fclose(map);
	memcpy(page, code, sizeof(code));
	compiled(call_back);
}

int main(void)
{
	char line[256];

	while (fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		if (strcmp(line, "lock") == 0)
			handle_request();
		else if (strcmp(line, "slow") == 0)
			serve_and_complain();
		else if (strcmp(line, "jit") == 0)
			run_jit();
		else if (strncmp(line, "plugin ", strlen("plugin ")) == 0)
			run_plugin(line + strlen("plugin "));
		puts(line);
		fflush(stdout);
	}
	return 0;
}

#endif
