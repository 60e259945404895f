# tfd as it is installed and deployed: see "Tests" in docs/installing.md.

WITH_DAEMON = tests/support/with-daemon.sh $(BUILD)/bin/tfd

.PHONY: test-install test-musl test-forwarding test-system
test-install: all
	@tests/system/install.sh $(BUILD)

test-musl: all musl $(TEST_GRAPHS)
	@$(WITH_DAEMON) tests/system/musl.sh $(BUILD)

test-forwarding: all $(TEST_GRAPHS)
	@$(WITH_DAEMON) tests/system/forwarding.sh $(BUILD)

test-system: deb musl $(TEST_GRAPHS)
	@{ [ $$(id -u) = 0 ] && command -v debootstrap && command -v systemd-nspawn; } >/dev/null || \
	    { echo 'This needs root, debootstrap and systemd-container.' >&2; exit 1; }
	@MIRROR='$(MIRROR)' unshare --mount tests/system/boot.sh $(BUILD)
