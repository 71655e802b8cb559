
.PHONY: assets
assets:
	cd assets && npm ci --ignore-scripts && node build.mjs
