import "./calendar.js";
import "./side-panel.js";
