"""The script that Blender runs. It knows nothing of gtlab, and imports none of it.

It answers each line of JSON on its input with one on its output, after the marker that is its last
argument, and ends when its input does. `description.py` writes what it builds.
"""

import itertools
import json
import math
import sys
import time
import zipfile
from pathlib import Path
from typing import Any

import bpy
import numpy as np

Json = dict[str, Any]

# Blender searches at length for a free name where one is taken.
NAMES = (f"{number:09}" for number in itertools.count())


def configure(target: Any, settings: Json) -> None:
    """Set properties by their dotted paths. Blender clamps without a word, so read each back."""
    for path, value in settings.items():
        *owners, name = path.split(".")
        owner = target
        for step in owners:
            owner = getattr(owner, step)
        if name == "homogeneous_volume" and bpy.app.version >= (5,):
            continue  # Blender 5 finds this out for itself.
        setattr(owner, name, value)
        kept = getattr(owner, name)
        if isinstance(value, int | float) and not math.isclose(
            kept, value, rel_tol=1e-6, abs_tol=1e-30
        ):
            raise ValueError(f"{path} = {value:g} is out of Blender's range")


def socket(sockets: Any, key: str) -> Any:
    return sockets[int(key) if key.isdigit() else key]


def set_constant(inlet: Any, value: Any) -> None:
    if inlet.type in ("RGBA", "VECTOR"):
        triple = np.broadcast_to(value, 3).tolist()
        inlet.default_value = [*triple, 1] if inlet.type == "RGBA" else triple
    else:
        configure(inlet, {"default_value": value})


def fill_tree(owner: Any, nodes: list[Json], images: dict[str, Any]) -> None:
    """Give a material, light or world these nodes, named by their places in the list.

    Each follows those that feed it.
    """
    owner.use_nodes = True
    tree, made = owner.node_tree, []
    tree.nodes.clear()
    for entry in nodes:
        made.append(node := tree.nodes.new("ShaderNode" + entry["kind"]))
        node.name = str(len(made) - 1)
        settings = entry["settings"]
        configure(node, {k: images[v] if k == "image" else v for k, v in settings.items()})
        for key, value in entry["inputs"].items():
            inlet = socket(node.inputs, key)
            if isinstance(value, dict):
                tree.links.new(socket(made[value["node"]].outputs, value["output"]), inlet)
            else:
                set_constant(inlet, value)


def make_materials(entries: list[Json], images: dict[str, Any]) -> list[Any]:
    """One that differs from an earlier one only in its constants is made as a copy of it.

    Each edit of a tree takes time in proportion to the number of materials, and a copy needs few.
    """
    materials, originals = [], dict[str, tuple[Any, list[Json]]]()
    for entry in entries:
        nodes = entry["nodes"]
        links = [{k: isinstance(v, dict) and v for k, v in n["inputs"].items()} for n in nodes]
        form = json.dumps([entry["settings"], links, [(n["kind"], n["settings"]) for n in nodes]])
        if form in originals:
            original, its_nodes = originals[form]
            material = original.copy()
            material.name = next(NAMES)
            for place, (old, new) in enumerate(zip(its_nodes, nodes, strict=True)):
                inlets = material.node_tree.nodes[str(place)].inputs
                for key, value in new["inputs"].items():
                    if value != old["inputs"][key]:
                        set_constant(socket(inlets, key), value)
        else:
            material = bpy.data.materials.new(next(NAMES))
            fill_tree(material, nodes, images)
            configure(material, entry["settings"])
            originals[form] = material, nodes
        materials.append(material)
    return materials


def make_image(texels: Any) -> Any:
    height, width = texels.shape[:2]
    image = bpy.data.images.new(next(NAMES), width, height, float_buffer=True, is_data=True)
    pixels = np.ones((height, width, 4), np.float32)
    pixels[..., :3] = texels
    image.pixels.foreach_set(pixels.ravel())
    return image


def make_mesh(entry: Json, arrays: Any, material: Any) -> Any:
    mesh, vertices = bpy.data.meshes.new(next(NAMES)), arrays[entry["vertices"]]
    mesh.vertices.add(len(vertices))
    mesh.attributes["position"].data.foreach_set("vector", vertices.ravel())
    if "faces" in entry:
        corners = arrays[entry["faces"]].ravel()
        mesh.loops.add(len(corners))
        mesh.attributes[".corner_vert"].data.foreach_set("value", corners)
        mesh.polygons.add(len(corners) // 3)
        mesh.polygons.foreach_set("loop_start", np.arange(0, len(corners), 3, dtype=np.int32))
        mesh.update(calc_edges=True)
        mesh.shade_flat()
    for name, key in entry["attributes"].items():
        values = arrays[key]
        kind, field = ("FLOAT", "value") if values.ndim == 1 else ("FLOAT_VECTOR", "vector")
        mesh.attributes.new(name, kind, "POINT").data.foreach_set(field, values.ravel())
    mesh.materials.append(material)
    return mesh


def turn_into_spheres(thing: Any) -> None:
    """Make a mesh's vertices a point cloud, whose points Cycles intersects as exact spheres."""
    tree = bpy.data.node_groups.new(next(NAMES), "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = "NodeGroupInput GeometryNodeMeshToPoints GeometryNodeSetMaterial NodeGroupOutput"
    chain = [tree.nodes.new(kind) for kind in kinds.split()]
    for step in range(3):
        tree.links.new(chain[step].outputs[0], chain[step + 1].inputs[0])
    radius = tree.nodes.new("GeometryNodeInputNamedAttribute")
    radius.inputs["Name"].default_value = "radii"
    tree.links.new(radius.outputs["Attribute"], chain[1].inputs["Radius"])
    chain[2].inputs["Material"].default_value = thing.data.materials[0]
    thing.modifiers.new("spheres", "NODES").node_group = tree


def build(folder: str) -> Json:
    """Build the scene that `folder` describes."""
    described = json.loads(Path(folder, "scene.json").read_text("utf-8"))
    with zipfile.ZipFile(Path(folder, "arrays.npz")) as file:  # `np.load` searches for each name.
        arrays = {name[:-4]: np.lib.format.read_array(file.open(name)) for name in file.namelist()}
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    configure(scene, described["settings"])
    images = {key: make_image(arrays[key]) for key in described["images"]}

    def shaded(owner: Any, entry: Json) -> Any:
        if entry["nodes"]:
            fill_tree(owner, entry["nodes"], images)
        configure(owner, entry["settings"])
        return owner

    # An object's own matrix cannot hold shear, but the one between it and its parent can.
    root = bpy.data.objects.new("root", None)
    scene.collection.objects.link(root)

    def placed(data: Any, entry: Json) -> Any:
        thing = bpy.data.objects.new(next(NAMES), data)
        thing.parent = root
        thing.matrix_parent_inverse = np.transpose(entry["matrix"]).tolist()
        thing.visible_camera = entry.get("visible", True)
        thing.cycles.shadow_terminator_geometry_offset = 0
        scene.collection.objects.link(thing)
        return thing

    materials = make_materials(described["materials"], images)
    for entry in described["meshes"]:
        mesh = make_mesh(entry, arrays, materials[entry["material"]])
        for instance in entry["instances"]:
            thing = placed(mesh, instance)
            if "faces" not in entry:
                turn_into_spheres(thing)
    for entry in described["lights"]:
        placed(shaded(bpy.data.lights.new(next(NAMES), entry["kind"]), entry), entry)
    scene.world = shaded(bpy.data.worlds.new("world"), described["world"])
    camera = described["camera"]
    scene.camera = placed(shaded(bpy.data.cameras.new("camera"), camera), camera)
    return {}


def render(spp: int, seed: int, path: str) -> Json:
    """Render one pass to an EXR file."""
    # Cycles puts sample 0 at the pixel's centre, which is a bias. Start at a later block of its
    # sequence, which is as evenly spread as the first.
    block = 1 << (spp - 1).bit_length()
    subset = {"use_sample_subset": True, "sample_offset": block, "sample_subset_length": spp}
    configure(bpy.context.scene.cycles, subset | {"samples": 2 * block, "seed": seed})
    # Cycles keeps the last pass's settings until one of Blender's own is set. Tagging the whole
    # scene would have it read all the meshes again.
    bpy.context.scene.render.use_border = False
    start = time.perf_counter()
    bpy.ops.render.render()
    seconds = time.perf_counter() - start
    bpy.data.images["Render Result"].save_render(path)
    return {"seconds": seconds, "samples": 2 * block}


def serve(marker: str) -> None:
    def reply(answer: Json) -> None:
        print(f"\n{marker}{json.dumps(answer)}", flush=True)

    reply({"version": list(bpy.app.version)})
    commands: Json = {"build": build, "render": render}
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply(commands[request.pop("command")](**request))
        except Exception as error:  # Whatever Blender raises is reported in one line.
            reply({"error": f"{type(error).__name__}: {error}"})


if __name__ == "__main__":
    serve(sys.argv[-1])
