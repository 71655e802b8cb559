import "./graph-view.js";
import "./workflow-editor.js";
import "./run-charts.js";
