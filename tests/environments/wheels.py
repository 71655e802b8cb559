import zipfile


def make_wheel(folder, version):
    """The package `greeting`, with a module that scripts import late, and a command."""
    about = f"greeting-{version}.dist-info"
    files = {
        "greeting/__init__.py": f"def main(): print('hello {version}')",
        "greeting/late.py": f"VERSION = '{version}'",
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: greeting\nVersion: {version}\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/entry_points.txt": "[console_scripts]\ngreet = greeting:main\n",
    }
    files[f"{about}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{about}/RECORD"])
    with zipfile.ZipFile(folder / f"greeting-{version}-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
