// A classic, blocking script: the remembered theme must be in place before the first paint.
document.documentElement.dataset.theme = localStorage.getItem("dateloom.theme") ?? "system";
