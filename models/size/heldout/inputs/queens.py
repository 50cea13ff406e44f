# Counts the ways to place queens on a board, by backtracking. Times are taken on this script, and profiles on words.py.
class Board:
    def __init__(self, size):
        self.size = size
        self.columns = []

    def is_free(self, column):
        row = len(self.columns)
        for other_row, other in enumerate(self.columns):
            if other == column or abs(other - column) == row - other_row:
                return False
        return True

    def solutions(self):
        if len(self.columns) == self.size:
            return [str(self.columns)]
        found = []
        for column in range(self.size):
            if self.is_free(column):
                self.columns.append(column)
                found += self.solutions()
                del self.columns[-1]
        return found


for size in [4, 5, 6, 7, 8, 9, 9]:
    found = Board(size).solutions()
    print(size, len(found), found[0])
