/* bundle PROCESSOR FILE: the same as bundle.rs, for the C header. */

#include "program.h"

static t_scoreboard board;
static char verdicts[MOST_LINES + 1];

int main(int argument_count, char **arguments) {
  if (argument_count != 3 || t_reset(&board, t_cpu_named(arguments[1])) != 0) return 2;
  int count = read_lines(arguments[2]);
  double best = 1e9;
  for (double began = now(); now() - began < 0.5;) {
    t_clear(&board);
    double start = now();
    for (int at = 0; at < count; ++at) {
      const struct line *line = &lines[at];
      int fits = t_reserve(&board, line->opcode, line->registers, line->count);
      if (!fits) {
        t_clear(&board);
        t_reserve(&board, line->opcode, line->registers, line->count);
      }
      verdicts[at] = (char)('0' + fits);
    }
    double seconds = now() - start;
    if (seconds < best) best = seconds;
  }
  printf("%e %s\n", best / count, verdicts);
}
