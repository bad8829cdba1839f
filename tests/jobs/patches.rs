//! The job's files that must stay out of its patch.

use crate::support::*;

#[test]
fn an_edit_that_the_patch_cannot_hold_is_a_caution() {
    let persons_files = [
        "echo 'key = sk-0123456789abcdef' > mine",
        "echo private > mine; chmod 600 mine",
    ];
    for script in persons_files {
        let mut scene = Scene::with([bash("echo more >> mine; echo new > other"), ready()]);
        scene.set("SERVICE_TOKEN", "sk-0123456789abcdef");
        scene.sh(script);
        let result = scene.handoff(&["bstack", "task"]).ready();
        assert_eq!(result["changed_files"], json!(["mine", "other"]));
        assert_eq!(result["cautions"][0]["kind"], "not-in-patch", "{script}");
        assert_contains(text(&result["cautions"][0]["detail"]), "no patch: mine");
        assert!(!scene.read(text(&result["patch"])).contains("mine"));
    }
}
