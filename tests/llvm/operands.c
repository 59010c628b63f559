// Functions for `operand-numbers`, chosen for the shapes of their instructions. They need no headers.

typedef unsigned long long u64;
typedef int ints __attribute__((vector_size(16)));
typedef short shorts __attribute__((vector_size(16)));
typedef float floats __attribute__((vector_size(16)));
struct words { int at[6]; };
struct reals { double at[4]; };

int callee(int, int);
double real_callee(double);
void fill(int *);
extern int table[64];

// Conditional execution.
int choose(int a, int b, int c) { return a > b ? a + c : b - c; }
int clamp(int a, int low, int high) { return a < low ? low : a > high ? high : a; }
void store_if(int *to, int a, int b) { if (a == b) *to = a * 3; }
float choose_real(float a, float b, float c) { return a < b ? a * c : b; }
int both(int a, int b, int c) { return a > 3 && b < c; }
int gcd(int a, int b) { while (a != b) if (a > b) a -= b; else b -= a; return a; }

// Carries, and operands with shifts.
u64 add_wide(u64 a, u64 b) { return a + b; }
u64 subtract_wide(u64 a, u64 b) { return a - b - 5; }
int less_wide(long long a, long long b) { return a < b; }
u64 shift_wide(u64 a, int by) { return a << by; }
u64 multiply_wide(u64 sum, unsigned a, unsigned b) { return sum + (u64)a * b; }
int shifted(int a, int b, int c) { return (a + (b << 3)) ^ (c >> a) ^ (a * b + c); }
unsigned fields(unsigned a, unsigned b) { return (a & ~0xff0u) | (b >> 7 & 0xff) << 4; }
#ifdef __SIZEOF_INT128__
__int128 add_wider(__int128 a, __int128 b, __int128 c) { return a + b - c; }
#endif

// Lists of registers, and pairs.
void copy_words(struct words *to, const struct words *from) { *to = *from; }
int sum_words(const int *p) { return p[0] * p[1] + p[2] * p[3]; }
void set_words(int *p, int a, int b, int c) { p[0] = a, p[1] = b, p[2] = c; }
double sum_reals(const struct reals *p) { return p->at[0] * p->at[1] + p->at[2] * p->at[3]; }
void set_reals(struct reals *p, double a, double b, double c) { p->at[0] = a, p->at[1] = b, p->at[2] = c; }

// Calls, saved registers and the frame.
int calls(int a, int b, int c) { return callee(a, b) + callee(b, c) * callee(c, a) + a; }
double real_calls(double a, double b) { return real_callee(a) * b + real_callee(b) * a + 1.234; }
int indirect(int (*function)(int), int a) { return function(a) + 1; }
int tail(int a) { return callee(a, 70000); }
int local(int at) { int buffer[16]; fill(buffer); return buffer[at] + buffer[2] + table[at]; }
int branches(int a, int b) {
  switch (a) {
  case 0: return callee(b, 1);
  case 1: return b * 7;
  case 2: return table[b];
  case 3: return b / a;
  case 4: return ~b;
  }
  return 0;
}

// Addresses that are written back.
void copy_text(char *to, const char *from) { while ((*to++ = *from++)) {} }
int *find(int *p, int a) { while (*++p != a) {} return p; }
int stride(const short *p, int step, int count) { int sum = 0; while (count--) sum += *p, p += step; return sum; }
int exchange(int *p, int a) { return __atomic_fetch_add(p, a, __ATOMIC_SEQ_CST); }

// NEON.
ints accumulate(ints a, ints b, ints c) { return a + b * c; }
floats scale(floats a, floats b) { return a * b[1] + a; }
shorts mix(shorts a, shorts b) { return __builtin_shufflevector(a, b, 0, 8, 1, 9, 2, 10, 3, 11); }
ints lanes(ints a, int b, const int *p) { a[1] = b, a[2] = *p; return (a > 0) & a; }
floats convert(ints a) { return __builtin_convertvector(a, floats); }
void add_arrays(int *restrict to, const int *a, const int *b, int count) {
  for (int i = 0; i < count; ++i) to[i] = a[i] + b[i];
}
void split(short *restrict to, const short *from) {
  for (int i = 0; i < 256; ++i) to[i] = from[2 * i] - from[2 * i + 1];
}
