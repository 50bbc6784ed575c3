//! The file that keeps one remote server's OAuth tokens.

use std::io;
use std::path::PathBuf;

use rmcp::transport::auth::{
    AuthError, CredentialRefreshGuard, CredentialStore, StoredCredentials,
};
use serde::{Deserialize, Serialize};

use crate::gateway::store::{self, Store};
use crate::gateway::{digest, json};

/// Named for the URL, so that a token can never go to another address under an old name.
pub struct TokenFile {
    path: PathBuf,
    pub client_secret: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Saved {
    pub credentials: StoredCredentials,
    pub client_secret: Option<String>,
}

impl TokenFile {
    pub fn of(store: &Store, url: &str) -> Self {
        let path = store.credential(&format!("oauth-{}.json", digest(url.as_bytes())));
        Self {
            path,
            client_secret: None,
        }
    }

    pub fn read(&self) -> Result<Option<Saved>, AuthError> {
        match std::fs::read(&self.path) {
            // A damaged file is no sign-in, and the next one replaces it.
            Ok(bytes) => Ok(serde_json::from_slice(&bytes).ok()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(unusable(error)),
        }
    }

    pub fn remove(&self) -> io::Result<bool> {
        match std::fs::remove_file(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }
}

#[async_trait::async_trait]
impl CredentialStore for TokenFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read()?.map(|saved| saved.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let saved = Saved {
            credentials,
            client_secret: self.client_secret.clone(),
        };
        store::write(&self.path, &json::encode(&saved)).map_err(unusable)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.remove().map(drop).map_err(unusable)
    }

    /// A refresh token may work only once, and each of the user's agents runs a gate of its own.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let path = self.path.clone();
        let lock = tokio::task::spawn_blocking(move || store::lock_beside(&path)).await;
        Ok(Some(CredentialRefreshGuard::new(
            lock.map_err(unusable)?.map_err(unusable)?,
        )))
    }
}

fn unusable(error: impl std::fmt::Display) -> AuthError {
    AuthError::InternalError(format!("cannot use the token file: {error}"))
}
