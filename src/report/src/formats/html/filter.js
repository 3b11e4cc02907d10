const filters = document.getElementById("filters");
if (filters) {
  const search = filters.querySelector("input");
  const buttons = [...filters.querySelectorAll("button")];
  // A drawing names every device, so its text would match any search for one.
  const textOf = (card) => [...card.querySelectorAll("h2, dd, p, th, td")].map((part) => part.textContent).join(" ");
  const cards = [...document.querySelectorAll("article")].map((card) => [card, textOf(card).toLowerCase()]);
  const isPressed = (button) => button.getAttribute("aria-pressed") === "true";

  const update = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    const kinds = buttons.filter(isPressed).map((button) => button.dataset.kind);
    for (const [card, text] of cards) {
      const isOfKind = kinds.length === 0 || kinds.includes(card.dataset.kind);
      card.hidden = !(isOfKind && words.every((word) => text.includes(word)));
    }
    filters.querySelector("output").value = `${cards.filter(([card]) => !card.hidden).length} of ${cards.length}`;
  };

  search.addEventListener("input", update);
  for (const button of buttons) {
    button.addEventListener("click", () => {
      button.setAttribute("aria-pressed", String(!isPressed(button)));
      update();
    });
  }
  filters.hidden = false;
  update();
}
