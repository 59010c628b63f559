/* Thirty small loops of different kinds, for tests/outside/code_forms.rs. */
typedef unsigned char u8;
typedef unsigned u32;
typedef unsigned long u64;
#define EACH for (long i = 0; i < n; i++)
struct node { struct node *next; long value; };
extern long total;
extern u32 table[256];
extern void visit(long);

long sum(const int *a, long n) { long s = 0; EACH s += a[i]; return s; }
float dot(const float *a, const float *b, long n) { float s = 0; EACH s += a[i] * b[i]; return s; }
void axpy(double *restrict y, const double *x, double k, long n) { EACH y[i] += k * x[i]; }
void stencil(float *restrict y, const float *x, long n) { EACH y[i] = x[i] + 2 * x[i + 1] + x[i + 2]; }
void prefix(long *a, long n) { EACH a[i + 1] += a[i]; }
void lagged(int *a, long n) { EACH a[i + 3] = a[i] * 7; }
u32 fnv(const u8 *p, long n) { u32 h = 2166136261; EACH h = (h ^ p[i]) * 16777619; return h; }
u32 crc(const u8 *p, long n) { u32 c = -1; EACH c = table[(c ^ p[i]) & 255] ^ c >> 8; return c; }
u32 adler(const u8 *p, long n) { u32 a = 1, b = 0; EACH a = (a + p[i]) % 65521, b = (b + a) % 65521; return b << 16 | a; }
int largest(const int *a, long n) { int m = 0; EACH m = a[i] > m ? a[i] : m; return m; }
void clamp(short *a, long n) { EACH a[i] = a[i] < -9 ? -9 : a[i] > 99 ? 99 : a[i]; }
void widen(double *restrict y, const int *x, long n) { EACH y[i] = x[i]; }
void narrow(u8 *restrict y, const float *x, long n) { EACH y[i] = (int)x[i]; }
void divide(int *a, int k, long n) { EACH a[i] /= k; }
void invert(double *a, long n) { EACH a[i] = 1 / a[i]; }
double horner(const double *c, double x, long n) { double s = 0; EACH s = s * x + c[i]; return s; }
void histogram(u32 *h, const u8 *p, long n) { EACH h[p[i]]++; }
void gather(float *restrict y, const float *x, const int *at, long n) { EACH y[i] = x[at[i]]; }
long chase(struct node *p) { long s = 0; for (; p; p = p->next) s += p->value; return s; }
long find(const int *a, int x, long n) { EACH if (a[i] == x) return i; return -1; }
long filter(int *restrict y, const int *x, long n) { long k = 0; EACH if (x[i] & 1) y[k++] = x[i]; return k; }
void reverse(long *a, long n) { for (long i = 0, j = n - 1; i < j; i++, j--) { long t = a[i]; a[i] = a[j]; a[j] = t; } }
u64 gcd(u64 a, u64 b) { while (b) { u64 t = a % b; a = b; b = t; } return a; }
u64 shuffle(u64 x, long n) { EACH x ^= x << 13, x ^= x >> 7, x ^= x << 17; return x; }
void multiply(float *restrict c, const float *a, const float *b, long n) {
  EACH for (long k = 0; k < n; k++) for (long j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}
void transpose(int *restrict y, const int *x, long n) { EACH for (long j = 0; j < n; j++) y[j * n + i] = x[i * n + j]; }
void accumulate(const long *a, long n) { EACH total += a[i]; }
void call(const long *a, long n) { EACH visit(a[i]); }
void count(volatile int *flag, long n) { EACH ++*flag; }
long search(const long *a, long x, long n) {
  long low = 0;
  while (low < n) { long middle = (low + n) / 2; if (a[middle] < x) low = middle + 1; else n = middle; }
  return low;
}
