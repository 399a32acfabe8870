# shellcheck shell=bash
# Sourced by the tests of frugal-show's page.

# browse PAGE: leaves in `out` what Chromium has made of it. Skips the test if there is none.
browse() {
    local browser
    browser=$(command -v chromium || command -v chromium-browser || command -v google-chrome) ||
        skip "all else passed, but there is no Chromium"
    # Chromium's sandbox cannot start as root or in most containers, and the page is our own.
    expect 0 env HOME="$PWD" timeout 120 "$browser" --headless --no-sandbox --disable-gpu \
        --disable-background-networking --no-proxy-server --host-resolver-rules='MAP * ~NOTFOUND' \
        --enable-logging=stderr --window-size=1200,900 --user-data-dir="$PWD/browser" \
        --dump-dom "file://$PWD/$1"
    lacks err CONSOLE
}
