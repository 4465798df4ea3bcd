//! Who can reach the socket, what bad clients can do, and what is left behind.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use super::{Desktop, assert_fails, end, signal};

fn client(desktop: &Desktop, says: &[u8]) -> UnixStream {
    let mut stream = UnixStream::connect(&desktop.sockets()[0]).unwrap();
    // The layer may hang up first.
    let _ = stream.write_all(says);
    stream
}

fn answer(stream: UnixStream) -> String {
    BufReader::new(stream).lines().next().unwrap().unwrap()
}

#[test]
fn only_the_user_can_open_the_socket() {
    let desktop = Desktop::new();
    let _service = desktop.service("quiet");
    let socket = desktop.sockets()[0].canonicalize().unwrap();
    assert!(socket.starts_with(desktop.runtime.canonicalize().unwrap()));
    let modes = [&socket, socket.parent().unwrap(), &desktop.temporary_folder()]
        .map(|path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o600, 0o700, 0o700]);
}

#[test]
fn a_folder_that_others_can_open_is_not_used() {
    let desktop = Desktop::new();
    fs::create_dir(desktop.temporary_folder()).unwrap();
    fs::set_permissions(desktop.temporary_folder(), Permissions::from_mode(0o777)).unwrap();
    let mut service = desktop.scenario("quiet").env("XDG_RUNTIME_DIR", "").spawn();
    service.wait_for_text("can't reach this program");
    assert!(desktop.sockets().is_empty());
    end(service).assert_complaint(&["only this user can open"]);
}

#[test]
fn the_program_and_the_command_need_not_both_have_a_runtime_folder() {
    let desktop = Desktop::new();
    let service = desktop.service("busy");
    desktop.trigger("").env("XDG_RUNTIME_DIR", "").succeed();
    end(service);
    let _service = desktop.start(desktop.scenario("busy").env("XDG_RUNTIME_DIR", ""));
    desktop.trigger("").succeed();
}

#[test]
fn a_dead_programs_socket_is_ignored_and_cleared() {
    let desktop = Desktop::new();
    let service = desktop.service("quiet");
    signal(service.pid(), libc::SIGKILL);
    service.finish();
    assert_eq!(desktop.sockets().len(), 1);
    assert_fails(&desktop.trigger("").finish(), "no running program");
    desktop.assert_no_sockets();
}

#[test]
fn forked_children_neither_remove_the_socket_nor_keep_a_dead_parent_alive() {
    let desktop = Desktop::new();
    let mut service = desktop.service("quiet jobs=2 fork");
    let trigger = desktop.queued_trigger(&mut service, "");
    service.resume();
    service.wait_for_pause();
    assert_eq!(desktop.sockets().len(), 1);
    signal(service.pid(), libc::SIGKILL);
    // On a slow machine the capture is written first.
    let trigger = trigger.finish();
    if !trigger.status.success() {
        assert_fails(&trigger, "it ended before");
    }
    assert_fails(&desktop.trigger("").finish(), "no running program");
    desktop.assert_no_sockets();
}

#[test]
fn bad_requests_get_a_reason_and_do_no_harm() {
    let desktop = Desktop::new();
    let service = desktop.service("busy");
    for (request, reason) in [
        (&b"\xff\0 hello\n"[..], "does not know this request"),
        (b"{\"version\":1,\"message\":{\"kind\":\"dance\"}}\n", "does not know this request"),
        (b"{\"version\":2,\"message\":7}\n", "version 1 of the protocol, not 2"),
        (&vec![b'['; 1 << 20], "at most 32768 bytes"),
    ] {
        let answer = answer(client(&desktop, request));
        assert!(answer.contains(reason), "{answer}");
    }
    // Answering a client that has gone must not raise SIGPIPE.
    (0..10).for_each(|_| drop(client(&desktop, b"gone\n")));
    desktop.trigger("").succeed();
    assert_eq!(end(service).captures().len(), 1);
}

#[test]
fn too_many_stuck_clients_get_few_threads_and_lock_nobody_out() {
    let desktop = Desktop::new();
    let service = desktop.service("busy");
    let threads = service.thread_count();
    let mut stuck: Vec<_> = (0..100).map(|_| client(&desktop, b"{\"version\":")).collect();
    assert!(answer(stuck.pop().unwrap()).contains("busy"));
    assert!(service.thread_count() <= threads + 32);
    desktop.trigger("").succeed();
    assert_eq!(end(service).captures().len(), 1);
}
