/* Times loops of machine code for `mdlc measure`.
 *
 * Standard input has pieces, each a 32-bit length and its bytes, and numbers of 32 bits:
 *
 *     the code that leads into every loop; the code that returns
 *     for each loop: its body; how many copies; its closing instructions; microseconds of warming up
 *
 * The first loop is the yardstick. For each other one, a line of standard output has the time of a trip
 * in trips of the yardstick, or the signal that ended it. A child runs the loops, so a fault costs only one. */
#define _DEFAULT_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ROOM = 1 << 16, LEAD = 4096, SAMPLES = 4, SAMPLE_NS = 8000, PATIENCE_S = 3 };

typedef void (*function)(long trips, void *buffer);
typedef struct { const char *bytes; uint32_t length; } piece;
typedef struct { function run; long trips; double overhead, best; } loop;

static const char *input, *input_end;
static piece enter, leave;
static uint32_t *buffer;

static uint32_t number(void) {
  uint32_t value;
  memcpy(&value, input, 4);
  input += 4;
  return value;
}

static piece next_piece(void) {
  uint32_t length = number();
  input += length;
  return (piece){input - length, length};
}

static void *pages(size_t size, int sharing) {
  void *start = mmap(0, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) perror("mmap"), exit(1);
  return start;
}

static char *put(char *at, piece code) { return (char *)memcpy(at, code.bytes, code.length) + code.length; }

/* The loop starts a page. */
static function lay_out(char *room) {
  piece body = next_piece();
  uint32_t copies = number();
  mprotect(room, ROOM, PROT_READ | PROT_WRITE);
  char *start = room + LEAD - enter.length, *end = put(start, enter);
  while (copies--) end = put(end, body);
  end = put(put(end, next_piece()), leave);
  if (mprotect(room, ROOM, PROT_READ | PROT_EXEC)) perror("mprotect"), exit(1);
  __builtin___clear_cache(start, end);
  return (function)start;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

static double call(const loop *it, long trips) {
  double start = now();
  it->run(trips, buffer);
  return now() - start;
}

/* Finds the trips that fill a sample, and runs them until the core is up to speed. */
static loop warm_up(function run, double nanoseconds) {
  loop it = {run, 3, 1e18, 1e18};
  call(&it, 1);
  double start = now();
  do {
    double time = call(&it, it.trips);
    if (time < SAMPLE_NS * 0.8) it.trips = 1 + it.trips * (time < SAMPLE_NS / 8 ? 8 : SAMPLE_NS / time), start += time;
  } while (now() - start < nanoseconds);
  return it;
}

/* Noise only slows a call, so the fastest counts. One of a single trip shows what is not the loop's. */
static void sample(loop *it) {
  double whole = call(it, it->trips), overhead = call(it, 1);
  if (whole < it->best) it->best = whole;
  if (overhead < it->overhead) it->overhead = overhead;
}

static double trip(const loop *it) { return (it->best - it->overhead) / (it->trips - 1); }

static void time_loops(function ticks, const char *volatile *next) {
  char *room = pages(ROOM, MAP_PRIVATE);
  loop yardstick = {0};
  for (input = *next; input < input_end;) {
    function run = lay_out(room);
    double warming = number() * 1e3;
    *next = input;
    /* These are ordinary numbers in every format. Stores spoil only the start. */
    for (int word = 0; word < 1024; word++) buffer[word] = 0x3f803f80;
    alarm(PATIENCE_S);
    if (!yardstick.run) yardstick = warm_up(ticks, 1e5);
    loop it = warm_up(run, warming), beside = yardstick;
    for (int count = 0; count < SAMPLES; count++) sample(&it);
    for (int count = 0; count < SAMPLES; count++) sample(&beside);
    alarm(0);
    if (dprintf(1, "%g\n", trip(&it) / trip(&beside)) < 0) exit(1);
  }
  exit(0);
}

int main(void) {
  size_t size = 0;
  char *all = 0;
  for (size_t room = 1 << 16; !feof(stdin); room *= 2) {
    if (!(all = realloc(all, room)) || ferror(stdin)) return 1;
    size += fread(all + size, 1, room - size, stdin);
  }
  input = all, input_end = all + size;
  enter = next_piece(), leave = next_piece();
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  buffer = pages(ROOM, MAP_PRIVATE);
  for (int word = 0; word < ROOM / 4; word++) buffer[word] = 0x3f803f80;
  function run = lay_out(pages(ROOM, MAP_PRIVATE));
  number();
  const char *volatile *next = pages(sizeof *next, MAP_SHARED);
  for (*next = input; *next < input_end;) {
    int status;
    if (!fork()) time_loops(run, next);
    if (wait(&status) < 0) return 1;
    if (WIFEXITED(status)) return WEXITSTATUS(status);
    /* Unless its own loop ended it, someone wants all of it stopped. */
    int cause = WTERMSIG(status);
    const char *word = cause == SIGILL ? "illegal" : cause == SIGALRM ? "hang" : "fault";
    if (cause == SIGINT || cause == SIGTERM || cause == SIGKILL || cause == SIGPIPE) return 1;
    if (dprintf(1, "%s\n", word) < 0) return 1;
  }
  return 0;
}
