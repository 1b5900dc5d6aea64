"""Receives the NDI source at the given address, and prints a line of JSON for each frame."""

import json
import sys
import time

import NDIlib as ndi

BITS = 16


def connect(address):
    source = ndi.Source()
    source.url_address = address
    options = ndi.RecvCreateV3()
    options.color_format = ndi.RECV_COLOR_FORMAT_RGBX_RGBA
    receiver = ndi.recv_create_v3(options)
    ndi.recv_connect(receiver, source)
    return receiver


def describe(pixels):
    height, width, _ = pixels.shape
    bars = [pixels[height // 2, (2 * bit + 1) * width // (2 * BITS), 1] for bit in range(BITS)]
    return {
        "at": time.time() * 1000,
        "width": width,
        "height": height,
        "quarters": [
            pixels[y * height // 4, x * width // 4, :3].tolist() for y in (1, 3) for x in (1, 3)
        ],
        "stamp": sum(1 << bit for bit, level in enumerate(bars) if level > 127),
    }


ndi.initialize()
receiver = connect(sys.argv[1])
while True:
    kind, video, _, _ = ndi.recv_capture_v2(receiver, 300)
    if kind == ndi.FRAME_TYPE_VIDEO:
        print(json.dumps(describe(video.data)), flush=True)
        ndi.recv_free_video_v2(receiver, video)
