export function setUpDrawer() {
  const drawer = document.getElementById("drawer");
  const opener = document.getElementById("open-menu");

  opener.addEventListener("click", () => {
    drawer.showModal();
    opener.setAttribute("aria-expanded", "true");
  });
  drawer.addEventListener("close", () => opener.setAttribute("aria-expanded", "false"));
  drawer.addEventListener("click", ({ target }) => {
    // A click on the backdrop has the dialog itself as its target.
    if (target === drawer || target.closest("a, #close-menu")) drawer.close();
  });
  matchMedia("(max-width: 767px)").addEventListener("change", () => drawer.close());
}

export function setUpBilling() {
  const buttons = document.querySelectorAll("[data-period]");

  function choose(period) {
    for (const button of buttons) button.setAttribute("aria-pressed", button.dataset.period === period);
    for (const price of document.querySelectorAll("[data-monthly]")) price.textContent = `$${price.dataset[period]}`;
    for (const terms of document.querySelectorAll("[data-terms]")) {
      terms.textContent = period === "yearly" ? "per month, billed yearly" : "per month";
    }
  }
  for (const button of buttons) button.addEventListener("click", () => choose(button.dataset.period));
}

export function setUpSignup() {
  const email = document.getElementById("email");

  document.getElementById("signup").addEventListener("submit", (event) => {
    event.preventDefault();
    const address = email.value.trim();
    const valid = /^[^\s@]+@[^\s@.]+(\.[^\s@.]+)+$/.test(address);
    email.setAttribute("aria-invalid", !valid);
    document.getElementById("signup-error").textContent = valid ? "" : "Enter a valid email address.";
    document.getElementById("signup-done").textContent = valid ? `Thanks! ${address} is on the list.` : "";
    if (valid) email.value = "";
    else email.focus();
  });
}
