use crate::support::{Scene, assert_contains};

const CONFIG: &str = "../home/.config/handoff/config.toml";
const LEAD: &str = "../home/.config/handoff/lead.json";
const BERCAIL: &str = "../home/.config/bercail/config.toml";
const OMARCHY: &str = "../home/.config/omarchy/defaults/agent";

const OLD: &str = "# mine\n[agent]\ncommand   = 'opencode'  # not \"opencode\" for long\n\n[run]\nmodel = \"opencode\"\n";
const PIN: &str = "[bstack]\nharness = \"opencode\"\n";

fn home_files(scene: &Scene) -> String {
    scene.sh("find ~ -type f -exec md5sum {} + | sort")
}

/// Runs it twice, checks that the second run changes nothing, and gives what the first said.
#[track_caller]
fn reconfigure(scene: &Scene) -> String {
    let said = scene.handoff(&["reconfigure"]).ok().to_owned();
    let files = home_files(scene);
    assert_contains(scene.handoff(&["update"]).ok(), "Nothing to change.");
    assert_eq!(home_files(scene), files);
    said
}

#[test]
fn a_new_home_gets_a_config_whose_every_example_is_valid() {
    let scene = Scene::new();
    let folder = scene.home.join(".config/handoff");
    let folder = folder.display();
    assert_eq!(
        reconfigure(&scene),
        format!(
            "Wrote {folder}/config.toml: a commented config\n\
             Wrote {folder}/lead.json: the Pi command line that leads start from\n"
        )
    );
    assert_eq!(scene.read(LEAD), "[\"pi\"]\n");
    assert_eq!(scene.sh("ls ~/.config"), "handoff");

    scene.sh(&format!(r"sed -i -E 's/^# (\w+ = )/\1/' {CONFIG}"));
    assert_contains(scene.read(CONFIG), "\nmax_cost = 5");
    assert_eq!(scene.handoff(&["reconfigure"]).ok(), "Nothing to change.\n");
}

#[test]
fn migration_changes_one_value_and_keeps_every_backup() {
    for (mark, old) in [
        ("", OLD.to_owned()),
        ("\u{feff}", OLD.replace('\n', "\r\n")),
    ] {
        let scene = Scene::new();
        scene.write(CONFIG, format!("{mark}{old}"));
        scene.write(format!("{CONFIG}.bak"), "earlier");
        scene.write(LEAD, r#"["pi", "-na"]"#);
        assert_contains(reconfigure(&scene), "config.toml.bak.2");
        assert_eq!(scene.read(CONFIG), old.replace("'opencode'", "\"pi\""));
        assert_eq!(
            scene.read(format!("{CONFIG}.bak.2")),
            format!("{mark}{old}")
        );
        assert_eq!(
            [scene.read(format!("{CONFIG}.bak")), scene.read(LEAD)],
            ["earlier", r#"["pi", "-na"]"#]
        );
    }
}

#[test]
fn a_linked_config_stays_a_link_with_its_mode() {
    let scene = Scene::new();
    scene.write("dotfile", "agent = { command = \"opencode\" }\n");
    scene.sh(&format!(
        "chmod 640 dotfile; mkdir -p ~/.config/handoff; ln -s $PWD/dotfile {CONFIG}"
    ));
    reconfigure(&scene);
    assert_eq!(scene.read("dotfile"), "agent = { command = \"pi\" }\n");
    assert_eq!(
        scene.sh(&format!("test -L {CONFIG}; stat -c %a dotfile")),
        "640"
    );
}

#[test]
fn a_dry_run_shows_the_change_and_writes_nothing() {
    let scene = Scene::new();
    scene.write(CONFIG, "[agent]\ncommand = \"opencode\"\n[run]\n");
    let files = home_files(&scene);
    let shown = scene.handoff(&["reconfigure", "--dry-run"]);
    assert_contains(
        shown.ok(),
        "\"pi\"\n-command = \"opencode\"\n+command = \"pi\"\nWould write ",
    );
    assert_eq!(home_files(&scene), files);
}

#[test]
fn a_pin_keeps_opencode_everywhere() {
    let scene = Scene::new();
    scene.write(CONFIG, format!("{OLD}{PIN}"));
    scene.write(OMARCHY, "opencode\n");
    reconfigure(&scene);
    assert_eq!(
        [CONFIG, OMARCHY, LEAD].map(|path| scene.read(path)),
        [&format!("{OLD}{PIN}"), "opencode\n", "[\"pi\"]\n"]
    );
}

#[test]
fn no_lead_file_takes_the_place_of_a_desks_wrapper() {
    let scene = Scene::new();
    scene.write(CONFIG, "[agent]\ncommand = 'sandboxed-pi'\n");
    assert_contains(reconfigure(&scene), "no lead.json is written");
    assert!(!scene.exists(LEAD));
}

#[test]
fn bercail_gives_two_keys_to_a_first_config_and_is_left_alone() {
    for (pin, wanted) in [
        ("", "pi"),
        (PIN, "opencode"),
        ("[bstack]\nharness = 'other'\n", "pi"),
    ] {
        let scene = Scene::new();
        let bercail = format!("{OLD}{pin}[theme]\ndark = true\n");
        scene.write(BERCAIL, &bercail);
        assert_contains(reconfigure(&scene), "bercail/config.toml");
        let keys = scene.sh(&format!("grep '^[a-z]' {CONFIG}"));
        assert_eq!(
            keys,
            format!("command = \"{wanted}\"\nharness = \"{wanted}\"")
        );
        assert_eq!(scene.read(BERCAIL), bercail);
    }
}

#[test]
fn a_new_lead_file_starts_what_the_config_started() {
    let scene = Scene::new();
    scene.write(CONFIG, "[agent]\ncommand = \"/opt/pi --model 'a b'\"\n");
    reconfigure(&scene);
    assert_eq!(scene.read(LEAD), "[\"/opt/pi\",\"--model\",\"a b\"]\n");
}

#[test]
fn omarchy_gets_pi_unless_another_agent_was_chosen() {
    let scene = Scene::new();
    scene.sh("mkdir -p ~/.config/omarchy");
    reconfigure(&scene);
    assert_eq!(scene.read(OMARCHY), "pi\n");
    for (named, wanted) in [
        ("", "pi\n"),
        ("\u{feff}opencode\r\n", "pi\n"),
        ("claude\n", "claude\n"),
    ] {
        scene.write(OMARCHY, named);
        reconfigure(&scene);
        assert_eq!(scene.read(OMARCHY), wanted);
    }
}

#[test]
fn a_broken_config_stops_everything_and_an_unknown_key_is_pointed_out() {
    let scene = Scene::new();
    scene.write(CONFIG, "[agent\n");
    scene.handoff(&["reconfigure"]).rejected("config.toml");
    assert!(!scene.exists(LEAD));

    scene.write(CONFIG, format!("{OLD}timout = '1h'\n"));
    assert_contains(reconfigure(&scene), "did you mean `timeout`");
    assert_contains(scene.read(CONFIG), "command   = \"pi\"");
}

#[test]
fn every_file_is_written_even_if_nobody_reads_of_it() {
    let scene = Scene::new();
    super::unread(&scene, &["reconfigure"]).ok();
    assert!(scene.exists(CONFIG) && scene.exists(LEAD));
}
