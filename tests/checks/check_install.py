"""Every way to install, from a copy of the tree that is gone by the time each predicts with `en`.

Usage: check_install.py SHARED_FOLDER     (it is not read)

The copy is built three times, so ccache on the PATH saves most of the time.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TEXT = "Mara sold her bicycle. She walks now."
MENTIONS = ["Mara", "her", "She"]
FROM_PYTHON = """import json, sys, spanlink
print(json.dumps({"texts": spanlink.load("en", device="cpu").predict(sys.stdin.read()).texts}))"""


def run(*command, **options):
    words = list(map(str, command))
    return subprocess.check_output(words, input=TEXT, text=True, **options)


def copy_tree(copy):
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split("\0")[:-1]:
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-q", "--no-gpg-sign", "-m", "All"]):
        run(*git, "-c", "core.compression=0", *command, cwd=copy)


def pip_install(environment, requirement):
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin/python"]
    run(*pip, "install", "-q", "--no-cache-dir", requirement)


def install_all(tree):
    run("make", "-s", f"-j{os.cpu_count()}", "all", cwd=tree)
    run("make", "-s", "deb", "install", f"PREFIX={Path('first').resolve()}", cwd=tree)
    Path("first").rename("installed")
    (package,) = tree.glob("build/*.deb")
    run("dpkg-deb", "--extract", package, "unpacked")
    run(sys.executable, "-m", "pip", "wheel", "-q", "--no-cache-dir", "-w", "wheels", tree)
    (wheel,) = Path("wheels").iterdir()
    pip_install(Path("wheel"), wheel)
    pip_install(Path("git"), f"git+{tree.as_uri()}")


def report(name, found):
    print(f"{name}: {found}")
    assert found == [MENTIONS]


def check_example(name, prefix, static=False):
    """The example that the header opens with, built as it says."""
    header = (prefix / "include/spanlink.h").read_text()
    Path("example.c").write_text(
        "".join(re.findall(r"^ \*     (.*\n)", header.split("Build it")[0], re.M))
    )
    env = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = run("pkg-config", "--cflags", "--libs", *["--static"] * static, "spanlink", env=env)
    if static:
        flags = flags.replace("-lspanlink", "-l:libspanlink.a")
        env["SPANLINK_PREFIX"] = str(prefix)
    run("cc", "-Wall", "-Wextra", "-Werror", "example.c", *shlex.split(flags))
    assert ("libspanlink" in run("readelf", "--dynamic", "a.out")) != static
    report(name, [re.findall(r"^0: (\w+) at byte", run("./a.out", env=env), re.M)])


def check_all():
    commands = {
        "the unpacked .deb": ["unpacked/usr/bin/spanlink", "predict", "en", "-", "--device=cpu"],
        "make install": ["installed/bin/spanlink", "predict", "en", "-", "--device=cpu"],
        "the wheel": ["wheel/bin/python", "-c", FROM_PYTHON],
        "its command": ["wheel/bin/spanlink", "predict", "en", "-", "--device=cpu"],
        "pip install git+file": ["git/bin/python", "-c", FROM_PYTHON],
    }
    for name, command in commands.items():
        report(name, json.loads(run(*command))["texts"])
    check_example("the C example", Path("installed").resolve())
    check_example("the same, static", Path("installed").resolve(), static=True)


def main():
    for name in ("PYTHONPATH", "LD_LIBRARY_PATH", "SPANLINK_PREFIX"):
        os.environ.pop(name, None)
    os.environ["CUDA"] = "0"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        tree = Path("checkout").resolve()
        copy_tree(tree)
        install_all(tree)
        shutil.rmtree(tree)
        check_all()
        os.chdir(ROOT)


if __name__ == "__main__":
    main()
