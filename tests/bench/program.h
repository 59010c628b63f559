/* What the C benchmarks share: the clock, and a file with an opcode, a count and that many registers on each line. */

#include "t.h"

#include <stdio.h>
#include <time.h>

enum { MOST_LINES = 1 << 16, MOST_REGISTERS = 4 };

static struct line { int32_t opcode; int count, registers[MOST_REGISTERS]; } lines[MOST_LINES];

static int read_lines(const char *path) {
  FILE *file = fopen(path, "r");
  char word[1025];
  int count = 0;
  for (; file && count < MOST_LINES && fscanf(file, "%1024s %d", word, &lines[count].count) == 2; ++count) {
    lines[count].opcode = t_opcode_named(word);
    for (int at = 0; at < lines[count].count && fscanf(file, "%1024s", word) == 1; ++at)
      lines[count].registers[at % MOST_REGISTERS] = t_register_named(word);
  }
  return count;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}
