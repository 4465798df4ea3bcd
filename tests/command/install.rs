//! `install` and `uninstall`.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde_json::Value;

use crate::home::{Finish, Home, assert_has};

#[test]
fn both_manifests_name_one_library_under_the_data_folder() {
    let home = Home::new();
    home.vkshutter(&["install"]).env("XDG_DATA_HOME", home.path("my data")).exits(0);
    let [explicit, implicit] = ["explicit", "implicit"].map(|kind| {
        let files = home.files(&format!("my data/vulkan/{kind}_layer.d"));
        serde_json::from_slice::<Value>(&fs::read(&files[0]).unwrap()).unwrap()["layer"].take()
    });
    assert_eq!(explicit["name"], "VK_LAYER_VKSHUTTER_capture");
    assert_ne!(implicit["name"], explicit["name"]);
    for layer in [explicit, implicit] {
        assert_eq!(Path::new(layer["library_path"].as_str().unwrap()), home.library("my data"));
    }
    assert_eq!(home.files(""), home.files("my data"));
}

#[test]
fn an_empty_or_relative_data_folder_means_the_default() {
    for folder in ["", "relative"] {
        let home = Home::new();
        home.vkshutter(&["install"]).env("XDG_DATA_HOME", folder).exits(0);
        assert_eq!(home.library(""), home.library(".local/share"));
    }
}

#[test]
fn installing_again_keeps_a_good_library_and_never_writes_into_a_bad_one() {
    let home = Home::new();
    home.vkshutter(&["install"]).exits(0);
    let library = home.library("");
    let (inode, size) = library.metadata().map(|file| (file.ino(), file.len())).unwrap();
    home.vkshutter(&["install"]).exits(0);
    assert_eq!(library.metadata().unwrap().ino(), inode);

    fs::write(&library, "damaged").unwrap();
    fs::hard_link(&library, home.path("as a running program has it")).unwrap();
    home.vkshutter(&["install"]).exits(0);
    assert_eq!(library.metadata().unwrap().len(), size);
    assert_eq!(fs::read(home.path("as a running program has it")).unwrap(), b"damaged");
}

#[test]
fn installing_removes_other_versions() {
    let home = Home::new();
    let old = home.path(".local/share/vkshutter/layer/0.0.1-0");
    fs::create_dir_all(&old).unwrap();
    fs::write(old.join("libvkshutter.so"), "").unwrap();
    home.vkshutter(&["install"]).exits(0);
    assert!(!old.exists() && home.library("").exists());
}

#[test]
fn installing_without_a_32_bit_layer_withdraws_an_earlier_one() {
    let home = Home::new();
    home.vkshutter(&["install"]).exits(0);
    let earlier =
        home.path(".local/share/vulkan/implicit_layer.d/VkLayer_vkshutter_implicit32.json");
    fs::write(&earlier, "").unwrap();
    home.vkshutter(&["install"]).exits(0);
    assert!(!earlier.exists());
}

#[test]
fn run_uses_the_installed_library_when_it_is_the_same() {
    let home = Home::new();
    home.vkshutter(&["install"]).exits(0);
    let folder = home.run_script(&[], r#"printf %s "$VK_ADD_LAYER_PATH""#).exits(0).stdout;
    assert_eq!(home.library("").parent().unwrap(), Path::new(&folder));
}

#[test]
fn uninstall_removes_all_that_is_ours_and_nothing_else() {
    let home = Home::new();
    home.run_script(&[], "true").exits(0);
    home.vkshutter(&["install"]).exits(0);
    let others = [".local/share/vkshutter/notes", ".local/share/vulkan/explicit_layer.d/a.json"];
    let others = others.map(|name| home.path(name));
    others.iter().for_each(|path| fs::write(path, "").unwrap());

    assert_has(&home.vkshutter(&["uninstall"]).exits(0).stdout, "Removed");
    assert_eq!(home.files(""), others);
    assert_has(&home.vkshutter(&["uninstall"]).exits(0).stdout, "nothing to remove");
}
