// Keeps more values alive than there are registers, so that the allocator must evict.
typedef unsigned long word;

static word turn(word x, int n) { return x << n | x >> (64 - n); }

#define EACH(F) F(a, b, c) F(b, d, f) F(c, f, i) F(d, h, l) F(e, j, o) F(f, l, r) F(g, n, b) F(h, p, e) F(i, r, h) \
  F(j, a, k) F(k, c, n) F(l, e, q) F(m, g, a) F(n, i, d) F(o, k, g) F(p, m, j) F(q, o, m) F(r, q, p)
#define LOAD(x, y, z) word x = seed++;
#define MIX(x, y, z) x = turn(x, 7) + y * z;
#define SUM(x, y, z) +x

word mix(word seed, int rounds) {
  EACH(LOAD)
  while (rounds--) {
    EACH(MIX)
  }
  return 0 EACH(SUM);
}
