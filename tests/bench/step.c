/* step FILE: the same as step.rs, for the C header. */

#include "program.h"

#include <string.h>

enum { NO_UNIT, MULTIPLIER, DIVIDER, DISCARDED = 32 };

static struct plain { uint8_t rd, rs1, rs2, latency, unit; } plain[MOST_LINES];
static t_decoded decoded[MOST_LINES];
static t_scoreboard board;
static struct { int64_t next, ready[33], free[3]; } core;

static struct plain decode_plainly(const struct line *line) {
  const char *name = t_opcode_name(line->opcode);
  uint8_t number[3];
  for (int at = 0; at < 3; ++at) number[at] = (uint8_t)(line->registers[at] < 0 ? 0 : line->registers[at] - t_REG_x0);
  if (!strcmp(name, "SW") || !strcmp(name, "BNE")) return (struct plain){DISCARDED, number[0], number[1], 1, NO_UNIT};
  struct plain op = {number[0] ? number[0] : DISCARDED, number[1], number[2], 1, NO_UNIT};
  if (!strcmp(name, "LW")) op.latency = 2;
  if (!strcmp(name, "LB")) op.latency = 3;
  if (!strcmp(name, "MUL")) op.latency = 5, op.unit = MULTIPLIER;
  if (!strcmp(name, "DIV")) op.latency = 33, op.unit = DIVIDER;
  return op;
}

__attribute__((noinline)) static int64_t run_plainly(int count) {
  int64_t sum = 0;
  for (const struct plain *op = plain; op < plain + count; ++op) {
    int64_t cycle = core.next;
    if (core.ready[op->rs1] > cycle) cycle = core.ready[op->rs1];
    if (core.ready[op->rs2] > cycle) cycle = core.ready[op->rs2];
    if (op->unit != NO_UNIT) {
      if (core.free[op->unit] > cycle) cycle = core.free[op->unit];
      core.free[op->unit] = cycle + op->latency;
    }
    core.ready[op->rd] = cycle + op->latency;
    core.next = cycle + 1;
    sum += cycle;
  }
  return sum;
}

__attribute__((noinline)) static int64_t run(int count) {
  int64_t sum = 0;
  for (int at = 0; at < count; ++at) sum += t_step(&board, &decoded[at]);
  return sum;
}

int main(int argument_count, char **arguments) {
  int count = argument_count == 2 ? read_lines(arguments[1]) : 0;
  t_reset(&board, t_CPU_E31);
  for (int at = 0; at < count; ++at) {
    plain[at] = decode_plainly(&lines[at]);
    if (t_decode(&board, lines[at].opcode, lines[at].registers, lines[at].count, &decoded[at]) != 1) return 1;
  }
  for (int is_plain = 0; is_plain < 2; ++is_plain) {
    double best = 1e9;
    int64_t sum = 0;
    for (double began = now(); now() - began < 0.25;) {
      t_reset(&board, t_CPU_E31);
      memset(&core, 0, sizeof core);
      double start = now();
      sum = is_plain ? run_plainly(count) : run(count);
      double seconds = now() - start;
      if (seconds < best) best = seconds;
    }
    printf("%e %lld\n", best / count, (long long)sum);
  }
}
