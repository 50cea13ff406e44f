# Makes up words, counts them, and sums up how many edits they are from the last one.
def word(n):
    letters = ""
    while n > 0:
        letters += "etaoinshr"[n % 9]
        n //= 9
    return letters


def distance(a, b):
    above = list(range(len(b) + 1))
    for i in range(len(a)):
        row = [i + 1]
        for j in range(len(b)):
            row.append(min(above[j + 1] + 1, row[j] + 1, above[j] + (0 if a[i] == b[j] else 1)))
        above = row
    return above[-1]


words = [word(1 + i * i % 7919) for i in range(16000)]
counts = {}
for w in words:
    counts[w] = counts.get(w, 0) + 1
print(len(counts), sum([distance(words[-1], w) for w in words]))
