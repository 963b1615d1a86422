// Copies text, and says so on the button that asked.

const TOLD_MS = 2000;

/**
 * @param {string} text
 * @param {HTMLElement} button
 * @param {string} request
 */
export async function copy(text, button, request) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    prompt(request, text); // plain HTTP and frames have no clipboard
    return;
  }
  button.dataset.label ??= button.textContent;
  button.textContent = "Copied";
  setTimeout(() => {
    button.textContent = button.dataset.label ?? "";
  }, TOLD_MS);
}
