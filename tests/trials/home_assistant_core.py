"""Home Assistant's core, for `trials.home_assistant`, which runs it in an environment of its own.

    python home_assistant_core.py FOLDER BROKER_PORT

It answers each line of JSON on its input with one on its output, and stops when the input ends.
"""

import asyncio
import json
import logging
import sys
from pathlib import Path

FOLDER, BROKER_PORT = sys.argv[1], int(sys.argv[2])
COMPONENTS = ("http", "event", "automation", "mqtt")


def keep_to_loopback(event, arguments):
    """An audit hook. The trial fails if anything is noted."""
    if event in ("socket.connect", "socket.bind", "socket.sendto", "socket.getaddrinfo"):
        address = arguments if event == "socket.getaddrinfo" else arguments[1]
        if (event, address) == ("socket.bind", ("", 0)):  # paho's, before it connects
            return
        if isinstance(address, tuple) and address[0] not in ("127.0.0.1", "::1"):
            with Path(FOLDER, "refused addresses").open("a") as file:
                print(event, address[0], file=file)
            raise PermissionError(f"{address[0]} is not on loopback")


async def started():
    """As `hass` starts, but without its default components, such as analytics and the frontend."""
    from homeassistant import auth, bootstrap, config, config_entries, core, loader
    from homeassistant.components.network import util
    from homeassistant.core_config import async_process_ha_core_config
    from homeassistant.setup import async_setup_component

    util.async_get_source_ip = lambda _: "127.0.0.1"  # it would look for a route to the internet
    hass = core.HomeAssistant(FOLDER)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    settings = await config.async_hass_config_yaml(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, settings)
    assert await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    for name in bootstrap.CORE_INTEGRATIONS:
        assert await async_setup_component(hass, name, settings)
    await async_process_ha_core_config(hass, {})
    hass.bus.async_listen("call_service", core.callback(note_notification))
    for name in COMPONENTS:
        assert await async_setup_component(hass, name, settings), name
    await hass.async_start()
    if not hass.config_entries.async_entries("mqtt"):
        flows = hass.config_entries.flow
        form = await flows.async_init("mqtt", context={"source": "user"})
        form = await flows.async_configure(form["flow_id"], {"next_step_id": "broker"})
        certificates = {"set_client_cert": False, "set_ca_cert": "off"}
        answers = {"broker": "127.0.0.1", "port": BROKER_PORT, "other_settings": certificates}
        done = await flows.async_configure(form["flow_id"], answers)
        assert done["type"] == "create_entry", done
    return hass


def note_notification(event):
    if event.data["domain"] == "persistent_notification":
        with Path(FOLDER, "notifications").open("a") as file:
            print(json.dumps(dict(event.data["service_data"])), file=file)


async def serve():
    from homeassistant.const import __version__

    hass = await started()
    print(json.dumps(__version__), flush=True)
    while line := await hass.async_add_executor_job(sys.stdin.readline):
        if call := json.loads(line):
            await hass.services.async_call(*call, blocking=True)
        await hass.async_block_till_done()
        states = {one.entity_id: json.loads(one.as_dict_json) for one in hass.states.async_all()}
        print(json.dumps(states), flush=True)
    await hass.async_stop()


sys.addaudithook(keep_to_loopback)
logging.basicConfig(filename=f"{FOLDER}/home-assistant.log", level=logging.INFO)
asyncio.run(serve())
