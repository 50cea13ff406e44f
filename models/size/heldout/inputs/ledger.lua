-- Writes, parses and sums up a ledger. Profiles are taken on this script, and times on routes.lua.
local function account(name)
  local self, balance = {name = name}, 0
  function self.book(amount) balance = balance + amount end
  function self.balance() return balance end
  return self
end

local function digits(n)
  if n < 10 then return n end
  return n % 10 + digits(math.floor(n / 10))
end

local lines, accounts, list = {}, {}, {}
for i = 1, 20000 do
  lines[#lines + 1] = string.format("a%d %d", i * 7919 % 3001, digits(i * i) - 30)
end
for _, line in ipairs(lines) do
  local name, amount = line:match("(%w+) (%S+)")
  if not accounts[name] then
    accounts[name] = account(name)
    table.insert(list, accounts[name])
  end
  accounts[name].book(tonumber(amount))
end
table.sort(list, function(a, b) return a.balance() > b.balance() end)
print(#list, list[1].balance())
