# A small lit scene for Godot, with glow. After `--`, the argument `ssao` adds ambient occlusion.
extends SceneTree


func _initialize() -> void:
	var camera := Camera3D.new()
	camera.transform = Transform3D(Basis(), Vector3(0, 3, 7)).looking_at(Vector3.ZERO)
	camera.environment = Environment.new()
	camera.environment.glow_enabled = true
	camera.environment.ssao_enabled = OS.get_cmdline_user_args().has("ssao")
	root.add_child(camera)

	var light := DirectionalLight3D.new()
	light.rotation = Vector3(-0.9, 0.5, 0)
	light.shadow_enabled = true
	root.add_child(light)
	RenderingServer.directional_shadow_atlas_set_size(512, true)

	add_box(Vector3(0, -1, 0), Vector3(20, 0.2, 20))
	for pillar in 6:
		add_box(Vector3(3, 0, 0).rotated(Vector3.UP, pillar * TAU / 6), Vector3(0.6, 2, 0.6))


func add_box(place: Vector3, size: Vector3) -> void:
	var box := MeshInstance3D.new()
	box.mesh = BoxMesh.new()
	box.mesh.size = size
	box.position = place
	root.add_child(box)
