//! A GitHub repository that starts with no pull request. Each that is opened is served by autopilot's fake.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::autopilot::fake::{GitHub, PullPlace};
use crate::autopilot::http::{self, Request, Response};
use crate::support::{Scene, Value, json};

pub struct Pull {
    /// What the request to open it said.
    pub asked: Value,
    pub fake: GitHub,
}

#[derive(Default)]
pub struct Hub {
    remote: PathBuf,
    pub pulls: Vec<Pull>,
    /// Each issue as REST shows it, with its comments under `thread`.
    pub issues: BTreeMap<u64, Value>,
    pub is_read_only: bool,
    /// The checks that a pull request starts with, in place of the usual one.
    pub new_pulls_checks: Option<Vec<Value>>,
    pub refuses_token: bool,
    /// The login may not see the repository.
    pub is_hidden: bool,
    /// The pull request that was last looked at, which the requests that follow a look are about.
    current: usize,
}

#[derive(Clone)]
pub struct SharedHub(Arc<Mutex<Hub>>);

impl SharedHub {
    /// Serves `o/r` with the scene's remote, and points the scene's gh at it.
    pub fn serve(scene: &mut Scene) -> Self {
        let hub = Self(Arc::new(Mutex::new(Hub {
            remote: scene.remote.clone(),
            ..Hub::default()
        })));
        let served = hub.clone();
        scene.use_github(&http::serve(move |request| served.lock().answer(request)));
        hub
    }

    pub fn lock(&self) -> MutexGuard<'_, Hub> {
        self.0.lock().unwrap()
    }
}

impl Hub {
    pub fn add_issue(&mut self, number: u64, title: &str, body: &str) {
        let url = format!("http://github.localhost/o/r/issues/{number}");
        let issue =
            json!({"number": number, "html_url": url, "title": title, "body": body, "thread": []});
        self.issues.insert(number, issue);
    }

    pub fn comment_on_issue(&mut self, number: u64, login: &str, body: &str) {
        let comment =
            json!({"user": {"login": login}, "body": body, "created_at": jiff::Timestamp::now()});
        self.issues.get_mut(&number).unwrap()["thread"]
            .as_array_mut()
            .unwrap()
            .push(comment);
    }

    pub fn merge(&mut self, position: usize) {
        self.pulls[position].fake.pr = json!({"state": "MERGED"});
    }

    fn answer(&mut self, request: &Request) -> Response {
        if self.refuses_token {
            return Response::error(401, "Bad credentials");
        }
        if self.is_hidden {
            return Response::error(404, "Not Found");
        }
        let path = request
            .path
            .strip_prefix("/repos/o/r")
            .unwrap_or(&request.path);
        let (route, query) = path.split_once('?').unwrap_or((path, ""));
        let parts: Vec<&str> = route.split('/').skip(1).collect();
        let body = match (request.method.as_str(), &parts[..]) {
            ("GET", []) => json!({
                "full_name": "o/r", "default_branch": "main", "permissions": {"pull": true, "push": !self.is_read_only},
            }),
            ("GET", ["pulls"]) => {
                let head = query
                    .split('&')
                    .find_map(|pair| pair.strip_prefix("head=o%3A"))
                    .unwrap()
                    .replace("%2F", "/");
                self.pulls
                    .iter()
                    .filter(|pull| pull.fake.place.branch == head)
                    .map(Pull::shown)
                    .collect()
            }
            ("GET", ["issues"]) => {
                let issues = self.issues.values();
                issues
                    .filter(|issue| issue["state"] == "open")
                    .cloned()
                    .collect()
            }
            ("GET", ["branches", name]) => {
                let branch = name.replace("%2F", "/");
                if !self.remote.join("refs/heads").join(&branch).exists() {
                    return Response::error(404, "Branch not found");
                }
                json!({"name": branch})
            }
            ("POST", ["pulls"]) => return self.open(&request.body),
            ("GET", ["pulls", number]) => self.pulls[number.parse::<usize>().unwrap() - 1].shown(),
            (method, ["issues", number, rest @ ..]) => {
                return self.issue(method, number.parse().unwrap(), rest, &request.body);
            }
            _ => return self.pass_on(request),
        };
        Response::json(200, &body)
    }

    fn open(&mut self, asked: &Value) -> Response {
        let [branch, base] = ["head", "base"].map(|key| asked[key].as_str().unwrap().to_owned());
        let place = PullPlace {
            number: self.pulls.len() as u64 + 1,
            branch,
            base,
        };
        let fake = GitHub {
            remote: self.remote.clone(),
            place,
            checks: self.new_pulls_checks.clone(),
            ..GitHub::default()
        };
        let pull = Pull {
            asked: asked.clone(),
            fake,
        };
        let response = Response::json(201, &pull.shown());
        self.pulls.push(pull);
        response
    }

    fn issue(&mut self, method: &str, number: u64, rest: &[&str], body: &Value) -> Response {
        let Some(issue) = self.issues.get(&number) else {
            return Response::error(404, "Not Found");
        };
        match (method, rest) {
            ("GET", []) => Response::json(200, issue),
            ("GET", ["comments"]) => Response::json(200, &issue["thread"]),
            _ => {
                self.comment_on_issue(number, "me", body["body"].as_str().unwrap());
                Response::json(201, &json!({}))
            }
        }
    }

    fn pass_on(&mut self, request: &Request) -> Response {
        if let Some(number) = request.body["variables"]["number"].as_u64() {
            self.current = usize::try_from(number).unwrap() - 1;
        }
        let by_head = self
            .pulls
            .iter()
            .position(|pull| request.path.contains(&pull.fake.head()));
        match self.pulls.get_mut(by_head.unwrap_or(self.current)) {
            Some(pull) => pull.fake.answer(request),
            None => GitHub::default().answer(request),
        }
    }
}

impl Pull {
    fn shown(&self) -> Value {
        let number = self.fake.place.number;
        let state = self.fake.pr["state"].as_str().unwrap_or("OPEN");
        json!({
            "number": number, "html_url": format!("http://github.localhost/o/r/pull/{number}"),
            "state": if state == "OPEN" { "open" } else { "closed" },
            "merged_at": (state == "MERGED").then_some("2027-01-02T08:00:00Z"), "head": {"sha": self.fake.head()},
        })
    }
}
