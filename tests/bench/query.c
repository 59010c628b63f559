/* query PROCESSOR FILE: the same as query.rs, for the C header's operand_latency. */

#include "t.h"

#include <stdio.h>
#include <time.h>

static struct { int writer, reader; short written, read; } pairs[1 << 16];

int main(int argument_count, char **arguments) {
  FILE *file = argument_count == 3 ? fopen(arguments[2], "r") : 0;
  char writer[1025], reader[1025];
  int count = 0;
  if (!file) return 2;
  while (count < 1 << 16 && fscanf(file, "%1024s %hd %1024s %hd", writer, &pairs[count].written, reader, &pairs[count].read) == 4) {
    pairs[count].writer = t_opcode_named(writer);
    pairs[count++].reader = t_opcode_named(reader);
  }
  int cpu = t_cpu_named(arguments[1]);
  double best = 1e9;
  volatile long checksum = 0;
  for (int round = 0; round < 200; ++round) {
    struct timespec start, end;
    long sum = 0;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int at = 0; at < count; ++at)
      sum += t_operand_latency(cpu, pairs[at].writer, pairs[at].written, pairs[at].reader, pairs[at].read);
    checksum = sum;
    clock_gettime(CLOCK_MONOTONIC, &end);
    double seconds = (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) * 1e-9;
    if (seconds < best) best = seconds;
  }
  printf("%e %ld `operand_latency` in C\n", best / count, checksum);
}
