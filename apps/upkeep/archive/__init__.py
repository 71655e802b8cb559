"""The archive that `backup` writes and `restore` reads. It is a stored format.

It is a zip file with `manifest.json`, one `tables/NAME.jsonl` for each table, and the projects'
folders. Tables are as the manifest's migrations left them, and the later migrations run at restore,
so a new or changed model needs nothing here.
"""
