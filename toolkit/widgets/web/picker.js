// Sends files in pieces, since Jupyter drops any one message of over 10 MiB without a word.
const PIECE = 4 * 2 ** 20;

function render({ model, el }) {
  const add = (tag, fields) => el.appendChild(Object.assign(document.createElement(tag), fields));
  const input = add("input", { type: "file", multiple: true, hidden: true });
  const className = "lm-Widget jupyter-widgets jupyter-button widget-button";
  const button = add("button", { className, textContent: "Your files" });
  const status = add("span", { role: "status" });
  status.style.cssText = "color:var(--jp-widgets-color);font-size:var(--jp-widgets-font-size)";
  button.onclick = () => input.click();
  let received = () => {};
  model.on("msg:custom", () => received());

  // Each piece waits for the kernel's answer to the one before, so none piles up.
  const send = (message, buffers) =>
    new Promise((resolve) => {
      received = resolve;
      model.send(message, undefined, buffers);
    });

  input.onchange = async () => {
    const [files, limit] = [[...input.files], model.get("limit")];
    input.value = "";
    const large = files.find((file) => file.size > limit);
    if (large) {
      status.textContent = `${large.name} is over the limit of ${limit / 2 ** 20} MiB.`;
      return;
    }
    button.disabled = true;
    try {
      for (const [number, file] of files.entries()) {
        for (let start = 0; start === 0 || start < file.size; start += PIECE) {
          status.textContent = `${file.name}: ${Math.round((100 * start) / (file.size || 1))}%`;
          const piece = await file.slice(start, start + PIECE).arrayBuffer();
          await send({ number, start, name: file.name }, [piece]);
        }
      }
      status.textContent = "";
      model.send({ done: true });
    } catch (error) {
      status.textContent = `It could not be read: ${error.message}`;
    }
    button.disabled = false;
  };
}

export default { render };
