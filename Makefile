# `make` builds; `make demo` and `make test` also install what is missing. See docs/architecture.md.
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(WERROR)
RECORD_PACKAGES := libtracefs libtraceevent libzstd liburcu-mb libelf libdw liblzma libseccomp jansson
ANALYZE_PACKAGES := libzstd zlib liblzma jansson ncursesw libseccomp libelf libdw libprotobuf-c sqlite3

# `make BPF=no` builds a recorder that has no BPF programs, and needs neither clang nor libbpf.
BPF_CC ?= clang
BPF ?= $(shell command -v $(firstword $(BPF_CC)) >/dev/null && $(PKG_CONFIG) --exists 'libbpf >= 1.0' && echo yes)
OLDEST := libtracefs >= 1.2, libtraceevent >= 1.3, libzstd >= 1.4, liburcu-mb >= 0.11, libdw >= 0.171, libseccomp >= 2.5

# Expanded only by the rules that use them, so the recorder builds without the analyzer's libraries.
package_cflags = $(patsubst -I%,-isystem %,$(filter -I%,$(shell $(PKG_CONFIG) --cflags $(1))))
package_libs = $(shell $(PKG_CONFIG) --libs $(1))
RECORD_LIBS = $(call package_libs,$(RECORD_PACKAGES))
ANALYZE_LIBS = $(call package_libs,$(ANALYZE_PACKAGES)) -liberty -lm
SOURCE_FLAGS = -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I. -I$(BUILD) \
	$(call package_cflags,libtracefs libtraceevent)
# They must hold however BUILD is spelt next time.
DEPENDENCIES = -MMD -MP -MT '$$(BUILD)/$(patsubst $(BUILD)/%,%,$@)'
COMPILE = $(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) $(SANITIZE) -pthread $(DEPENDENCIES)
LINK = $(CC) $(CFLAGS) $(SANITIZE) -pthread -Wl,--as-needed $(LDFLAGS)

BPF_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard record/*/*.bpf.c))
BPF_FLAGS = -target bpf -mcpu=v3 -I. -idirafter /usr/include/$(shell cc -print-multiarch) \
	$(call package_cflags,libbpf)
ifeq ($(BPF),yes)
RECORD_PACKAGES += libbpf
OLDEST += , libbpf >= 1.0
SOURCE_FLAGS += -DBUILD_DIRECTORY=\"$(BUILD)\"
LEFT_OUT := record/bpf/program_absent.c
else
LEFT_OUT := record/bpf/program.c
endif

sources_of = $(filter-out %.bpf.c $(LEFT_OUT),$(shell find $(1) -name '*.c' | sort))
objects_of = $(patsubst %.c,$(BUILD)/%.o,$(filter-out %/main.c,$(call sources_of,$(1))))
COMMON := $(BUILD)/libcommon.a
RECORD := $(BUILD)/librecord.a
ANALYZE := $(BUILD)/libanalyze.a
SUPPORT := $(BUILD)/libsupport.a

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/workloads/*.c tests/tools/*.c))
TEST_TOOLS += $(BUILD)/tests/programs/shop
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
PROVE_FLAGS ?= --failures --comments
EXPLAIN_TESTS := $(wildcard tests/explain/*.py tests/explain/*/*.py tests/inputs/*.py)
TESTS ?= $(UNIT_TESTS) $(EXPLAIN_TESTS) $(wildcard tests/cli/*.bats tests/live/*.bats)

.PHONY: all recorder analyzer test-programs check test demo bench fuzz fuzzers test-kernels clean
.PHONY: source-flags record-libraries static check-memory check-threads cross-check objects incidents
.PHONY: versions
.SECONDARY:
.DELETE_ON_ERROR:

all: recorder analyzer
recorder: versions $(BUILD)/lrec
# A toolchain for a target often has only the recorder's libraries.
HAS_ANALYZER = $(shell $(PKG_CONFIG) --exists $(ANALYZE_PACKAGES) 2>/dev/null && echo yes)
static: versions $(BUILD)/static/lrec $(if $(HAS_ANALYZER),$(BUILD)/static/lrec-analyze)
	@$(if $(HAS_ANALYZER),,echo "Only the recorder was built: the analyzer needs $(ANALYZE_PACKAGES)." >&2)
analyzer: $(BUILD)/lrec-analyze $(BUILD)/ft2csv
test-programs: all $(UNIT_TESTS) $(TEST_TOOLS)
fuzzers: $(FUZZERS)

versions:
	@$(PKG_CONFIG) --print-errors --short-errors --exists '$(OLDEST)' $(RECORD_PACKAGES) || \
		{ echo "A library is missing or too old; see docs/install.md." >&2; exit 1; }
	@$(if $(BPF),,echo "Building without BPF, so without user stacks: that takes clang and libbpf 1.0." >&2)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/%.bpf.o: %.bpf.c
	@mkdir -p $(@D)
	$(BPF_CC) $(BPF_FLAGS) -Wall -Wextra -Wconversion -Wno-unused-parameter $(WERROR) -O2 -g \
		-fdebug-prefix-map=$(CURDIR)=. $(DEPENDENCIES) -c $< -o $@

$(BUILD)/record/bpf/program.o: $(BPF_OBJECTS)

PERFETTO_SCHEMA := $(BUILD)/analyze/input/perfetto/trace.pb-c
$(PERFETTO_SCHEMA).c $(PERFETTO_SCHEMA).h &: analyze/input/perfetto/trace.proto
	@mkdir -p $(@D)
	protoc-c --c_out=$(BUILD) $<
$(PERFETTO_SCHEMA).o: $(PERFETTO_SCHEMA).c
	$(COMPILE) -w -c $< -o $@
$(call objects_of,analyze/input/perfetto): $(PERFETTO_SCHEMA).h

# The page's script and style are assembled into these objects, which the compiler cannot tell.
$(patsubst %.c,$(BUILD)/%.o,$(wildcard analyze/output/html/*.c)): \
	$(wildcard analyze/output/html/*.js analyze/output/html/*.css)

$(BUILD)/tests/%.o: WARNINGS := -Wall -Wextra $(WERROR)

$(COMMON): $(call objects_of,common)
$(RECORD): $(call objects_of,record)
$(ANALYZE): $(call objects_of,analyze) $(PERFETTO_SCHEMA).o
$(SUPPORT): $(call objects_of,tests/support)
$(COMMON) $(RECORD) $(ANALYZE) $(SUPPORT):
	@rm -f $@
	$(AR) rcsT $@ $^

$(BUILD)/lrec: $(BUILD)/record/main.o $(RECORD) $(COMMON)
	$(LINK) $^ $(RECORD_LIBS) -o $@

$(BUILD)/static/lrec: $(BUILD)/record/main.o $(RECORD) $(COMMON)
	@! $(PKG_CONFIG) --exact-version=0.192 libdw || { echo "The static libdw of elfutils 0.192" \
		"lacks some of its own functions. Build with another version, as on Debian 12." >&2; exit 1; }
	@mkdir -p $(@D)
	$(LINK) -static -s $^ -Wl,--start-group $(call package_libs,--static $(RECORD_PACKAGES)) -Wl,--end-group -o $@

$(BUILD)/lrec-analyze: $(BUILD)/analyze/main.o $(ANALYZE) $(COMMON)
	$(LINK) $^ $(ANALYZE_LIBS) -o $@

# libiberty comes after the C library, whose obstacks libdw needs and it would replace.
$(BUILD)/static/lrec-analyze: $(BUILD)/analyze/main.o $(ANALYZE) $(COMMON)
	@mkdir -p $(@D)
	$(LINK) -static -s $^ -Wl,--start-group $(call package_libs,--static $(ANALYZE_PACKAGES)) -lm -lc \
		-Wl,--end-group -liberty -o $@

$(BUILD)/ft2csv: | $(BUILD)/lrec-analyze
	ln -sf lrec-analyze $@

# Workloads are plain programs to trace. Unit tests, tools and fuzzers may use any part of lrec.
$(BUILD)/tests/workloads/%: $(BUILD)/tests/workloads/%.o
	$(LINK) $^ -o $@

# As software is shipped, whatever lrec is built with.
$(BUILD)/tests/programs/shop: tests/programs/shop.c
	@mkdir -p $(@D)
	$(CC) -O2 -g -fomit-frame-pointer -pthread $< -o $@

# For an image that holds nothing else.
$(BUILD)/tests/programs/kiosk: tests/programs/kiosk.c
	@mkdir -p $(@D)
	$(CC) -O2 -g -static $< -o $@

$(BUILD)/tests/%: $(BUILD)/tests/%.o $(SUPPORT) $(RECORD) $(ANALYZE) $(COMMON)
	$(LINK) $(if $(filter tests/fuzz/%,tests/$*),-fsanitize=fuzzer) $^ \
		$(RECORD_LIBS) $(ANALYZE_LIBS) -lcmocka -o $@

# Runs the tests with what is installed.
check: test-programs
	LREC_BUILD=$(abspath $(BUILD)) CMOCKA_MESSAGE_OUTPUT=TAP \
		PYTHONPATH=$(abspath tests/support) PYTHONDONTWRITEBYTECODE=1 \
		env --default-signal prove --exec '' $(PROVE_FLAGS) $(TESTS)

check-memory:
	$(MAKE) BUILD=$(BUILD)/asan CFLAGS='-O1 -g' \
		SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all' check

THREADED_TESTS := $(patsubst %.c,$(BUILD)/tsan/%,$(wildcard tests/unit/*_threads*.c))
check-threads:
	$(MAKE) BUILD=$(BUILD)/tsan CFLAGS='-O1 -g' SANITIZE=-fsanitize=thread $(THREADED_TESTS)
	TSAN_OPTIONS=suppressions=tests/support/tsan.supp CMOCKA_MESSAGE_OUTPUT=TAP \
		prove --exec 'setarch -R' $(THREADED_TESTS)

# The analyzer is only compiled, so the host's headers can stand in for its libraries.
objects: $(patsubst %.c,$(BUILD)/%.o,$(call sources_of,common record analyze))
cross-check:
	+scripts/cross-make arm64 $(BUILD)/cross CFLAGS=-O0 WERROR=-Werror \
		CPPFLAGS="-idirafter /usr/include -idirafter /usr/include/$$(cc -print-multiarch)" objects
	+scripts/cross-make armhf $(BUILD)/cross CFLAGS=-O0 WERROR=-Werror recorder
	+scripts/cross-make musl $(BUILD)/cross CFLAGS=-O0 WERROR=-Werror recorder

test:
	scripts/install-deps build test
	$(MAKE) -j$$(nproc) check

demo:
	scripts/install-deps build
	$(MAKE) -j$$(nproc) all $(BUILD)/tests/workloads/stalls
	scripts/demo $(BUILD)

bench:
	scripts/install-deps build bench
	$(MAKE) -j$$(nproc) all $(TEST_TOOLS)
	scripts/bench $(BUILD) $(BENCH_FLAGS)

incidents:
	scripts/install-deps build incidents
	$(MAKE) -j$$(nproc) all
	scripts/incidents $(BUILD) $(INCIDENT_FLAGS)

FUZZ_SECONDS ?= 60
FUZZ_CFLAGS ?= -O1 -g
fuzz:
	scripts/install-deps build test fuzz
	$(MAKE) -j$$(nproc) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_CFLAGS)' \
		CPPFLAGS=-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION \
		SANITIZE='-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all' fuzzers
	scripts/fuzz $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

WITH_CONTAINERS = $(findstring containers,$(or $(GUEST_TESTS),containers))
test-kernels:
	scripts/install-deps build test guest $(WITH_CONTAINERS) $(if $(filter arm64,$(or $(KERNELS),arm64)),arm64)
	$(MAKE) -j$$(nproc) test-programs $(if $(WITH_CONTAINERS),static $(BUILD)/tests/programs/kiosk)
	scripts/test-kernels $(BUILD) $(KERNELS)

source-flags:
	@echo $(SOURCE_FLAGS)
	@echo $(BPF_FLAGS)

record-libraries:
	@echo $(RECORD_LIBS)

clean:
	rm -rf $(BUILD)

-include $(shell find $(addprefix $(BUILD)/,common record analyze tests) -name '*.d' 2>/dev/null)

-include scripts/install.mk
