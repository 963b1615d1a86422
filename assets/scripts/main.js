// The page's entry point. Each feature sets up its own listeners as it is imported.

import "./accuracy/cure.js";
import "./commands/menus.js";
import "./commands/palette.js";
import "./editing/forms.js";
import "./editing/selecting.js";
import "./inference/input-shapes.js";
import "./page/dividers.js";
import "./page/input.js";
import "./page/type-ahead.js";
import "./page/panes.js";
import "./keyboard/dialogs.js";
import "./keyboard/focus.js";
import "./keyboard/graph.js";
import "./keyboard/lists.js";
import "./notes/editor.js";
import "./passes/pipeline.js";
import "./recording/marked-line.js";
import "./rule-editor/box.js";
import "./sharing/share.js";
import "./files/upload.js";
import "./playing/autoplay.js";
import "./timeline/slider.js";
import { view } from "./canvas/view.js";

export { connect } from "./page/connection.js";

window.passlens = view; // for the console, tests and benchmarks
