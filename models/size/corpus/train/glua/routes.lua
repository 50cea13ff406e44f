-- Finds the cheapest routes across a grid, with a binary heap.
local Heap = {}
Heap.__index = Heap

function Heap:push(item)
  local i = #self + 1
  while i > 1 and self[math.floor(i / 2)].cost > item.cost do
    self[i] = self[math.floor(i / 2)]
    i = math.floor(i / 2)
  end
  self[i] = item
end

function Heap:pop()
  local top, last = self[1], table.remove(self)
  if #self == 0 then return top end
  local i = 1
  while 2 * i <= #self do
    local child = 2 * i
    if child < #self and self[child + 1].cost < self[child].cost then child = child + 1 end
    if self[child].cost >= last.cost then break end
    self[i] = self[child]
    i = child
  end
  self[i] = last
  return top
end

local size, best, total = 100, {}, 0
local queue = setmetatable({{x = 1, y = 1, cost = 0}}, Heap)
while #queue > 0 do
  local at = queue:pop()
  local key = at.x .. ":" .. at.y
  if not best[key] then
    best[key] = at.cost
    total = total + at.cost
    for _, step in ipairs({{0, 1}, {1, 0}, {0, -1}}) do
      local x, y = at.x + step[1], at.y + step[2]
      if x <= size and y >= 1 and y <= size then
        queue:push({x = x, y = y, cost = at.cost + 1 + (x * 31 + y * y) % 9})
      end
    end
  end
end
assert(total > best[size .. ":" .. size])
