# libspanlink, shared and static. Each shows only the functions of spanlink.h.

OBJCOPY ?= objcopy
VERSION := $(shell sed -n 's/^.define SPANLINK_VERSION "\(.*\)"/\1/p' src/spanlink.h)
SONAME := libspanlink.so.1
API_OBJECTS := $(call objects,$(wildcard src/api/*.c))

all: $(BUILD)/libspanlink.so $(BUILD)/libspanlink.a

$(BUILD)/$(SONAME): $(API_OBJECTS) $(LIBRARY) src/api/exports.map
	$(LINK) -shared -o $@ $(API_OBJECTS) $(LIBRARY) $(SL_LIBS) \
	  -Wl,-soname,$(SONAME),--version-script=src/api/exports.map,--no-undefined

$(BUILD)/libspanlink.so: $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

$(BUILD)/objects/spanlink.o: $(API_OBJECTS) $(LIBRARY)
	$(LD) -r -d -o $@ $^
	$(OBJCOPY) --wildcard --keep-global-symbol='spanlink_*' $@

$(BUILD)/libspanlink.a: $(BUILD)/objects/spanlink.o
	@rm -f $@
	$(AR) qcs $@ $^
