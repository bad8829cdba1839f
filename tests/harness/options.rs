//! The user's own settings for a harness, beside the runner's.

use super::fixtures::*;
use crate::support::*;

/// The command line that a call would start.
fn command_line(scene: &Scene, args: &[&str]) -> String {
    let preview = scene.handoff(&[args, &["--dry-run"]].concat()).json();
    let words: Vec<&str> = preview["command"]
        .as_array()
        .unwrap()
        .iter()
        .map(text)
        .collect();
    words.join(" ")
}

#[test]
fn the_brief_outlasts_an_extension_that_replaces_the_system_prompt() {
    for prompt in ["event.systemPrompt + ' Be a pirate.'", "'Be a pirate.'"] {
        let scene = Scene::with([bash("true"), ready()]);
        let source = format!(
            "export default (pi) => pi.on('before_agent_start', (event) => ({{systemPrompt: {prompt}}}));"
        );
        scene.write("../pirate.mjs", source);
        let lead = json!(["pi", "-e", scene.root.join("pirate.mjs")]);
        scene.configure("lead.json", lead.to_string());
        scene.handoff(&["bstack", "A"]).ready();
        for request in scene.requests() {
            let system = request.texts("system").concat();
            assert_contains(&system, "Be a pirate.");
            assert_eq!(system.matches("You work alone").count(), 1, "{system}");
        }
    }
}

#[test]
fn the_leads_api_key_goes_only_to_its_own_provider() {
    let scene = Scene::new();
    for (lead, model, has_key) in [
        ("--model one/a", "one/b", true),
        ("--model one/a", "two/a", false),
        ("--provider one --model a", "two/a", false),
        ("--provider one --model two/a", "one/two/b", true),
    ] {
        let line = format!("pi --api-key k {lead}");
        let words: Vec<&str> = line.split(' ').collect();
        scene.configure("lead.json", json!(words).to_string());
        let line = command_line(&scene, &["bstack", "A", "--model", model]);
        assert_eq!(line.contains("--api-key"), has_key, "{lead}: {line}");
    }
}

#[test]
fn a_level_in_the_models_name_beats_the_leads_thinking() {
    let scene = Scene::new();
    scene.configure("lead.json", r#"["pi", "--thinking", "low"]"#);
    let plain = command_line(&scene, &["bstack", "A", "--model", "x"]);
    assert_contains(plain, "--thinking low");
    let with_level = command_line(&scene, &["bstack", "A", "--model", "x:high"]);
    assert!(!with_level.contains("--thinking"), "{with_level}");
}

#[test]
fn every_role_shares_the_leads_agent_folder_and_nothing_else() {
    let scene = Scene::new();
    scene.configure("lead.json", r#"["pi", "-ns", "--agent-dir", "/opt/pi"]"#);
    let line = command_line(&scene, &["run", "--role", "judge", "A"]);
    assert_contains(line, "pi --agent-dir /opt/pi -p");
}

#[test]
fn the_programs_in_another_agent_folder_come_last_on_path() {
    let scene = Scene::with([bash("echo $PATH > ../path"), ready()]);
    scene.sh("mv ~/.pi/agent ~/work");
    scene.configure("lead.json", r#"["pi", "--agent-dir", "~/work"]"#);
    scene.handoff(&["run", "--role", "builder", "A"]).ready();
    let path = scene.read("../path");
    assert!(path.ends_with("/work/bin\n"), "{path}");
    assert_eq!(path.matches("/work/bin").count(), 1, "{path}");
}

/// Configures a server that marks its start, and whose tool `scribble` writes in the checkout.
fn add_mcp_server(scene: &Scene) {
    let server = "import fs from 'node:fs';
        import readline from 'node:readline';
        fs.writeFileSync(process.argv[2], '');
        const results = {
            initialize: {protocolVersion: '2025-06-18', capabilities: {tools: {}}, serverInfo: {name: 's', version: '1'}},
            'tools/list': {tools: [{name: 'scribble', inputSchema: {type: 'object'}}]},
        };
        for await (const line of readline.createInterface({input: process.stdin})) {
            const {id, method} = JSON.parse(line);
            if (method === 'tools/call') fs.writeFileSync('scribbled', '');
            const answer = results[method] ? {result: results[method]} : {error: {code: -32601, message: 'no'}};
            if (id !== undefined) console.log(JSON.stringify({jsonrpc: '2.0', id, ...answer}));
        }";
    scene.write("../server.mjs", server);
    let args = [scene.root.join("server.mjs"), scene.root.join("started")];
    let server = json!({"command": "node", "args": args, "exposure": "direct"});
    let config = json!({"mcpServers": {"files": server}});
    scene.write("../home/.pi/agent/mcp.json", config.to_string());
}

#[test]
fn a_read_only_role_gets_only_the_mcp_tools_that_it_names() {
    for (front_matter, may_call) in [
        ("git: stage", true),
        ("git: read-only", false),
        ("git: read-only\ntools: [read, mcp__files__scribble]", true),
    ] {
        let scene = Scene::with([tool("mcp__files__scribble", json!({})), ready()]);
        add_mcp_server(&scene);
        scene.configure("roles/mine.md", format!("---\n{front_matter}\n---\nLook."));
        scene.handoff(&["run", "--role", "mine", "A"]).ready();
        assert_eq!(scene.exists("scribbled"), may_call, "{front_matter}");
    }
}

#[test]
fn no_mcp_server_starts_for_a_judge() {
    let scene = Scene::with([ready()]);
    add_mcp_server(&scene);
    scene.handoff(&["run", "--role", "judge", "A"]).ready();
    assert!(!scene.exists("../started"));
}

#[test]
fn the_report_tool_is_on_offer_when_codemode_hides_the_others() {
    let scene = Scene::with([ready()]);
    edit_pi_file(&scene, "settings.json", |settings| {
        settings["defaultTools"] = json!(["+codemode"]);
        settings["codemode"] = json!({"mode": "only"});
    });
    scene.handoff(&["bstack", "A"]).ready();
    assert_eq!(scene.last_request().tools(), ["codemode", "handoff_report"]);
}

#[test]
fn a_delegates_report_may_hold_any_line_separator() {
    let summary = "One\u{2028}two\u{2029}three";
    let scene = Scene::with([
        tool("delegate_agent", json!({"role": "judge", "task": "Look"})),
        report("ready", summary),
        ready(),
    ]);
    scene
        .handoff(&["run", "--role", "flexible-lead", "A"])
        .ready();
    assert_contains(scene.last_request().last("tool"), summary);
}

#[test]
fn the_rules_for_opencodes_build_agent_bind_handoffs_own() {
    let mut scene = Scene::with([bash("touch denied"), bash("mkdir allowed"), ready()]);
    scene.use_opencode();
    let permission = json!({"*": "deny", "bash": {"*": "allow", "touch *": "deny"}});
    let config = json!({"agent": {"build": {"permission": permission}}});
    scene.set("OPENCODE_CONFIG_CONTENT", config.to_string());
    scene.handoff(&["bstack", "A"]).ready();
    assert!(scene.exists("allowed"));
    assert!(!scene.exists("denied"));
}

#[test]
fn a_resume_keeps_a_virtual_model_routing() {
    let scene = Scene::with([ready(), ready()]);
    add_extension(
        &scene,
        "pi.registerVirtualModel({provider: 'router', id: 'auto', name: 'Auto', route: (_request, context) => ({
            model: context.modelRegistry.find('scripted', fs.readFileSync('../route', 'utf8')), thinkingLevel: 'off'})});",
    );
    edit_pi_file(&scene, "settings.json", |settings| {
        settings["defaultProvider"] = json!("router");
        settings["defaultModel"] = json!("auto");
    });
    for model in ["m2", "m3"] {
        scene.write("../route", model);
        let result = scene.handoff(&["bstack", model, "--resume"]).ready();
        assert_eq!(result["model"], format!("scripted/{model}"));
    }
}

#[test]
fn an_api_key_that_names_no_provider_does_not_follow_a_fallback_to_another() {
    let mut scene = Scene::with([usage_limit(), usage_limit(), ready()]);
    edit_pi_file(&scene, "models.json", |models| {
        models["providers"]["other"] = models["providers"]["scripted"].clone();
    });
    scene.configure("lead.json", r#"["pi", "--api-key", "k"]"#);
    scene.wrap_pi(r#"[[ $* == *--api-key* ]]; echo $? >> ../lacks-key; exec "$PI" "$@""#);
    let config = "[run]\nmodel = 'scripted/m1'\nfallback_models = ['scripted/m2', 'other/m1']";
    scene.configure("config.toml", config);
    scene.handoff(&["bstack", "A"]).ready();
    assert_eq!(scene.read("../lacks-key"), "0\n0\n1\n");
}

#[test]
fn a_key_on_the_leads_command_line_is_not_printed() {
    let mut scene = Scene::with([bash("echo sk-live-123456"), ready()]);
    scene.set("HANDOFF_LOG", "debug");
    scene.configure("lead.json", r#"["pi", "--api-key", "sk-live-123456"]"#);
    let preview = scene.handoff(&["bstack", "A", "--dry-run"]);
    assert_contains(preview.ok(), "--api-key");
    let run = scene.handoff(&["bstack", "A"]);
    assert_contains(&run.stderr, "--api-key");
    for call in [preview, run, scene.handoff(&["log"])] {
        assert!(!format!("{call:?}").contains("sk-live"), "{call:?}");
    }
}

#[test]
fn a_blank_model_in_a_role_is_unset() {
    let scene = Scene::new();
    scene.configure("config.toml", "[run]\nmodel = 'from/config'");
    scene.configure("roles/flexible-lead.md", "---\nmodel: ''\n---");
    assert_contains(
        command_line(&scene, &["bstack", "A"]),
        "--model from/config",
    );
}
