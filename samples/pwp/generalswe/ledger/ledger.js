let seed = 2718;

function nextAmount() {
  seed = (seed * 48271) % 2147483647;
  return (seed % 900) - 400;
}

let balance = 1000;
for (let day = 1; day <= 365; day++) {
  const amount = nextAmount();
  balance += amount;
  if (day % 30 === 0) balance -= Math.floor(balance / 50);
}
console.log("closing balance", balance);
