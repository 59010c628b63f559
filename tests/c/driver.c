/* Answers one command a line, for tests/outside/c_header.rs. It is both C and C++. */

#include "other.h"
#include "t.h"
#include "t.h"

#include <stdio.h>

static t_scoreboard board;

static int answer(void *context, int condition) {
  /* A bit for each condition. */
  return (int)(*(int *)context >> condition % 16 & 1);
}

static void print(t_distance distance) { printf(" %d %d %d", (int)distance.min, (int)distance.max, (int)distance.protection); }

int main(void) {
  char command, name[2000];
  int cpu, a, i, b, j, bits, count, registers[64];
  while (scanf(" %c", &command) == 1) {
    if (command == 'n' && scanf("%1999s", name) == 1) {
      printf("%d %d %d\n", t_cpu_named(name), (int)t_opcode_named(name), t_register_named(name));
    } else if (command == 'q' && scanf("%d %d %d %d %d %d", &cpu, &a, &i, &b, &j, &bits) == 6) {
      if (bits >= 0) a = t_resolve(cpu, a, answer, &bits), b = t_resolve(cpu, b, answer, &bits);
      printf("%d %d %d %.6f %d %d", t_supports(cpu, a), t_latency(cpu, a), t_micro_ops(cpu, a),
             t_reciprocal_throughput(cpu, a), t_effects(a), t_operand_latency(cpu, a, i, b, j));
      print(t_read_after_write(cpu, a, i, b, j));
      print(t_write_after_write(cpu, a, i, b, j));
      print(t_write_after_read(cpu, a, i, b, j));
      printf("\n");
    } else if (command == 'c' && scanf("%d %d", &cpu, &a) == 2) {
      bits = 0;
      printf("%d\n", t_resolve(cpu, a, answer, &bits) != a);
    } else if (command == 'r' && scanf("%d", &cpu) == 1) {
      t_reset(&board, cpu);
    } else if (command == 'a') {
      t_advance(&board);
    } else if (command == 'w' && scanf("%d", &a) == 1) {
      t_stall_until(&board, a);
    } else if ((command == 's' || command == 'v') && scanf("%d %d", &a, &count) == 2) {
      /* `s` steps, and `v` reserves. */
      t_decoded decoded;
      for (i = 0; i < count && scanf("%d", &registers[i]) == 1; ++i) {}
      if (command == 's') t_decode(&board, a, registers, count, &decoded);
      printf("%d\n", command == 's' ? (int)t_step(&board, &decoded) : t_reserve(&board, a, registers, count));
    } else if ((command == 'i' || command == 't' || command == 'e') && scanf("%d %d", &a, &count) == 2) {
      /* `i` waits until it can issue; `t` tries once; `e` asks whether it ever can. */
      for (i = 0; i < count && scanf("%d", &registers[i]) == 1; ++i) {}
      while (command == 'i' && (t_stall(&board, a, registers, count) > 0 || t_can_issue(&board, a, registers, count) == 0))
        t_advance(&board);
      i = command == 'e' ? t_can_ever_issue(&board, a, registers, count) : t_issue(&board, a, registers, count);
      printf("%d\n", command == 'i' && i == 1 ? (int)board.cycle : i);
    } else {
      return 1;
    }
  }
  return other_cpu_named("") + 1;
}
