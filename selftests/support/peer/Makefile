# SPDX-License-Identifier: GPL-2.0
O ?= $(CURDIR)/../../../build/peer

CFLAGS ?= -O2 -g
# Table rows leave out the fields that they do not need, and hooks share one signature.
override CFLAGS += -I. -D_GNU_SOURCE -Wall -Wextra -Werror \
	-Wno-missing-field-initializers -Wno-unused-parameter
LDLIBS := -lrdmacm -libverbs

OBJECTS := $(patsubst %.c,$(O)/%.o,$(wildcard *.c suites/*.c))

.PHONY: all install
all: $(O)/conformance-peer

install: all
	install -D -t $(INSTALL_PATH) $(O)/conformance-peer

$(O)/conformance-peer: $(OBJECTS)
	$(CC) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(O)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(OBJECTS:.o=.d)
