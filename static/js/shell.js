import "./htmx-setup.js";
import "./overlays.js";
import "./controls.js";
import "./finding/main.js";
