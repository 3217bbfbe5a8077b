"""An installed Weft serves programs elsewhere, and set-up explains itself without conda."""

import os
import re
import shlex
import shutil
import subprocess
import zipfile
from pathlib import Path
from typing import Any

import pytest

ROOT = Path(__file__).parents[2]


def run(*command: object, **options: Any) -> str:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", os.environ["WEFT_BUILD_DIR"], "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def project(tmp_path: Path) -> Path:
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    (tmp_path / "points.npy").write_bytes(
        b"\x93NUMPY\x01\x00\x34\x00{'descr':'|u1','fortran_order':False,'shape':(4,1)}\n"
        + bytes([0, 10, 2, 14])
    )
    return tmp_path


def assert_clusters(program: Path, project: Path) -> None:
    label, number = run(program, "points.npy", 2, cwd=project).splitlines()[-1].split()
    assert (label, float(number)) == ("inertia:", 1 + 1 + 4 + 4)


def test_find_package(prefix: Path, project: Path) -> None:
    (project / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.16)
        project(user C)
        find_package(weft 0.1 REQUIRED)
        add_executable(kmeans kmeans.c)
        target_link_libraries(kmeans PRIVATE weft::weft)""")
    run("cmake", "-S", project, "-B", project / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", project / "build")
    assert_clusters(project / "build/kmeans", project)


@pytest.mark.skipif(not shutil.which("pkg-config"), reason="no pkg-config")
def test_pkg_config(prefix: Path, project: Path) -> None:
    search = {"PKG_CONFIG_PATH": str(next(prefix.rglob("pkgconfig")))}
    flags = run("pkg-config", "--cflags", "--libs", "weft", env=os.environ | search)
    run("cc", "-std=gnu11", "kmeans.c", "-o", "kmeans", *shlex.split(flags), cwd=project)
    assert_clusters(project / "kmeans", project)


def test_the_cplusplus_header_is_whole(prefix: Path, tmp_path: Path) -> None:
    (tmp_path / "user.cpp").write_text("#include <weft.hpp>\nauto total = weft::sum(1);\n")
    run("c++", "-std=c++17", "-fsyntax-only", f"-I{prefix}/include", tmp_path / "user.cpp")


def test_the_command_runs(prefix: Path) -> None:
    assert "webgpu" in run(prefix / "bin/weft", "info")


def test_exports_are_exactly_the_public_functions(prefix: Path) -> None:
    symbols = run("nm", "-D", "--defined-only", next(prefix.rglob("libweft.so")))
    exported = {line.split()[-1] for line in symbols.splitlines()}
    header = run("cc", "-E", "-P", f"-I{prefix}/include", prefix / "include/weft.h")
    declared = set()
    for declaration in header.split('visibility("default")))')[1:]:
        declared.add(re.search(r"\b(wf_\w+)\)?\s*\(", declaration)[1])
    assert exported == declared


def install_without_conda(folder: Path, *names: str) -> subprocess.CompletedProcess:
    tools = folder / "tools"
    tools.mkdir()
    for tool in "sh", "uname", "sed", "mkdir", "rm", "curl", "cmake":
        (tools / tool).symlink_to(shutil.which(tool) or pytest.skip(f"no {tool}"))
    settings = {"PATH": str(tools), "WEFT_WGPU_ARCHIVE": (folder / "release.zip").as_uri()}
    command = [ROOT / "scripts/install-deps.sh", folder / "deps", *names]
    return subprocess.run(command, env=settings, capture_output=True, text=True)


def test_wgpu_comes_from_its_release_archive(tmp_path: Path) -> None:
    with zipfile.ZipFile(tmp_path / "release.zip", "w") as archive:
        archive.writestr("include/webgpu/wgpu.h", "header")
    result = install_without_conda(tmp_path, "wgpu-native", "lavapipe")
    assert result.returncode == 0
    assert (tmp_path / "deps/include/webgpu/wgpu.h").read_text() == "header"
    assert "mesa-vulkan-drivers" in result.stderr


def test_one_message_says_what_to_install(tmp_path: Path) -> None:
    result = install_without_conda(tmp_path, "wgpu-native", "jansson", "libzip")
    assert result.returncode == 1
    assert "apt install libjansson-dev libzip-dev" in result.stderr
    assert "micromamba" in result.stderr
