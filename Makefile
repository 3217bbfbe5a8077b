# Thin wrappers over the CMake presets. docs/install.md lists the targets and the options.

PRESET ?= release
EXAMPLE ?= kmeans
PREFIX ?= /usr/local
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

BUILD := build/$(PRESET)
# Where there is no CMake, one is installed beside the other dependencies.
TOOLS := $(if $(shell command -v cmake),,.deps/bin/)
CMAKE := $(TOOLS)cmake
COMPILE := $(CMAKE) --build --preset $(PRESET) --parallel $(JOBS)
export CMAKE_GENERATOR ?= $(if $(shell command -v ninja),Ninja,Unix Makefiles)
MAKEFLAGS += --no-print-directory

.PHONY: configure all run test bench install lint format clean

all: configure
	@$(COMPILE)

run: configure
	@$(COMPILE) --target $(EXAMPLE) >&2
	@$(BUILD)/$(EXAMPLE) $(ARGS)

test: | $(TOOLS:/=/cmake)
	$(CMAKE) --preset $(PRESET) -DWEFT_TESTS=ON \
	    $(if $(filter release debug,$(PRESET)),-DWEFT_PYTHON=ON) $(OPTIONS)
	$(COMPILE)
	$(TOOLS)ctest --preset $(PRESET) --parallel $(JOBS) $(ARGS)

bench: all
	python3 bench/run.py --build $(BUILD) $(ARGS)

install: all
	$(CMAKE) --install $(BUILD) --prefix "$(PREFIX)"

lint:
	sh scripts/lint.sh $(BUILD)

format:
	sh scripts/lint.sh --fix

clean:
	rm -rf build

# Until `make test` asks for them, the tests' dependencies are not needed.
configure: | $(TOOLS:/=/cmake)
ifeq ($(wildcard $(BUILD)/cmake_install.cmake),)
	@$(CMAKE) --preset $(PRESET) -DWEFT_TESTS=OFF -DWEFT_PYTHON=OFF $(OPTIONS) >&2
else ifneq ($(OPTIONS),)
	@$(CMAKE) --preset $(PRESET) $(OPTIONS) >&2
endif

.deps/bin/cmake:
	@sh scripts/install-deps.sh "$(CURDIR)/.deps" cmake
