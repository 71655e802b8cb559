// All that the IDE's page runs. `make assets` bundles it.
import "./shell.js";
import "./parameters/index.js";
import "./canvas/main.js";
import "./settings/main.js";
import "./history/index.js";
import "./results/grid.js";
import "./operations/index.js";
import "./catalog/pane.js";
import "./uploads/dialog.js";
import "./versions/main.js";
import "./ide/main.js";
