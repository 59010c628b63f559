-- Renames an operand, waits for the error, applies its fix, waits for it to clear, and saves.

local PATIENCE = 60000

local function await(what, condition)
  assert(vim.wait(PATIENCE, condition, 20), 'timed out waiting for ' .. what)
end

local ok, fault = pcall(function()
  local client = vim.lsp.start_client({ name = 'mdlc', cmd = { os.getenv('MDLC'), 'lsp' } })
  vim.lsp.buf_attach_client(0, client)
  await('the server', function() return vim.lsp.get_client_by_id(client).initialized end)

  vim.api.nvim_buf_set_text(0, 5, 18, 5, 21, { 'dest' })
  await('the error', function() return #vim.diagnostic.get(0) > 0 end)
  local shown = vim.diagnostic.get(0)[1]
  assert(shown.code == 'renamed-operand', vim.inspect(shown))

  local place = { line = shown.lnum, character = 0 }
  local answers = vim.lsp.buf_request_sync(0, 'textDocument/codeAction', {
    textDocument = { uri = vim.uri_from_bufnr(0) },
    range = { start = place, ['end'] = place },
    context = { diagnostics = {} },
  }, PATIENCE)
  vim.lsp.util.apply_workspace_edit(answers[client].result[1].edit, 'utf-16')
  await('the error to clear', function() return #vim.diagnostic.get(0) == 0 end)
  vim.cmd('write')
end)
if not ok then io.stderr:write(tostring(fault)) end
vim.cmd(ok and 'quitall!' or 'cquit')
